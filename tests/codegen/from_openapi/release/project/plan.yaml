# Correct what is wrong here, and run `purvey from-openapi` again.
plan: 1
about: Shop
base_url: http://127.0.0.1:9/v1
token: true
basic: true
api_key:
  place: query
  name: key
resources:
  Secret:
    create: PUT /secrets/{name}
    update: PUT /secrets/{name}
    delete: DELETE /secrets/{name}
    update_sends: everything
    fields:
      name: {type: string}
      value: {type: string, use: [create, update], required: true, secret: true}
    guesses:
    - nothing reads it, so an existing one is overwritten, and drift is not seen
  Widget:
    create: POST /stores/{store_id}/widgets
    read: GET /stores/{store_id}/widgets/{number}
    update: PATCH /stores/{store_id}/widgets/{number}
    delete: DELETE /stores/{store_id}/widgets/{number}
    envelope: data
    witnesses:
    - GET /stores/{store_id}/widgets
    fields:
      store_id: {type: integer}
      number: {type: integer, use: [read]}
      display_name: {type: string, use: [create, update, read], api: displayName, required: true, about: What customers see.}
      note: {type: string, use: [create, update, read], clear: true}
      state: {type: string, use: [create, update, read], enforced: true, values: [on-sale, sold]}
      pin: {type: string, use: [create, update], secret: true}
      parts: {type: 'list[PartSpec]', use: [create, update, read]}
      price: {type: any, use: [create, update, read]}
      size: {type: integer, use: [create, read]}
      widget_id: {type: string, use: [read], api: id}
    guesses:
    - 'not read back: pin'
    - 'a change replaces it: size'
functions:
  get_widget:
    read: GET /stores/{store}/widgets/{number}
    returns: StoreWidgetInfo
    arguments:
      store: {type: string}
      number: {type: string}
  list_widgets:
    about: Lists widgets.
    read: GET /stores/{id}/widgets
    returns: list[WidgetInfo]
    paging: cursor={meta.nextCursor}
    arguments:
      id: {type: integer}
      min_size: {type: integer, api: minSize, about: The smallest to list.}
types:
  PartSpec:
    part_name: {type: string, api: partName, required: true}
    parts: {type: 'list[PartSpec]'}
  WidgetInfo:
    display_name: {type: string, api: displayName, about: What customers see.}
    note: {type: string}
    state: {type: string}
    pin: {type: string, secret: true}
    parts: {type: 'list[PartInfo]'}
    price: {type: any}
    id: {type: string}
    number: {type: integer}
    size: {type: integer}
  PartInfo:
    part_name: {type: string, api: partName}
    parts: {type: 'list[PartInfo]'}
  StoreWidgetInfo:
    data: {type: WidgetInfo, about: Something for sale.}
skipped:
  it is not part of an object that can be both created and deleted:
  - POST /reindex
