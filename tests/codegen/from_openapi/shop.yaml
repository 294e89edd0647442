openapi: 3.1.0
info: {title: Shop, version: "1"}
servers:
  - url: http://127.0.0.1:9/{version}
    variables: {version: {default: v1}}
paths:
  /stores/{id}/widgets:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer}}
    get:
      summary: Lists widgets.
      parameters:
        - {name: cursor, in: query, schema: {type: string}}
        - {name: minSize, in: query, schema: {type: integer}, description: The smallest to list.}
      responses:
        "200":
          content:
            application/json:
              schema:
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Widget"}}
                  meta: {properties: {nextCursor: {type: string}}}
    post:
      requestBody: {$ref: "#/components/requestBodies/Widget"}
      responses:
        "201": {$ref: "#/components/responses/Widget"}
  /stores/{store}/widgets/{number}:
    get:
      responses:
        "200": {$ref: "#/components/responses/Widget"}
    patch:
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Changeable"}
      responses:
        "204": {description: Done.}
    delete:
      responses:
        "204": {description: Done.}
  /secrets/{name}:
    put:
      requestBody:
        content:
          application/json:
            schema: {required: [value], properties: {value: {type: string}}}
      responses:
        "204": {description: Done.}
    delete:
      responses:
        "204": {description: Done.}
  /reindex:
    post:
      responses:
        "202": {description: Started.}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic}
    key: {type: apiKey, in: query, name: key}
  requestBodies:
    Widget:
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Widget"}
  responses:
    Widget:
      content:
        application/json:
          schema: {properties: {data: {$ref: "#/components/schemas/Widget"}}}
  schemas:
    Changeable:
      properties:
        displayName: {type: string, description: What customers see. It need not be unique.}
        note: {type: [string, "null"]}
        state: {type: string, enum: [on-sale, sold]}
        pin: {type: string, format: password, writeOnly: true}
        parts: {type: array, items: {$ref: "#/components/schemas/Part"}}
        price: {oneOf: [{$ref: "#/components/schemas/Part"}, {type: number}]}
    Widget:
      description: Something for sale.
      allOf:
        - $ref: "#/components/schemas/Changeable"
        - required: [displayName]
          properties:
            id: {type: string, readOnly: true}
            number: {type: integer, readOnly: true}
            size: {anyOf: [{type: integer}, {type: "null"}]}
    Part:
      required: [partName]
      properties:
        partName: {type: string}
        parts: {type: array, items: {$ref: "#/components/schemas/Part"}}
