name: tenant-yaml
runtime: yaml
plugins:
  providers:
    - name: postgres
      path: ../..

resources:
  shop:
    type: postgres:Tenant
    properties:
      name: shop

  # YAML cannot call methods such as addReader, so this program makes its second role itself.
  analyst:
    type: postgres:Role
    properties:
      name: analyst
      login: true
  analyst-connect:
    type: postgres:Grant
    properties:
      role: ${analyst.name}
      database: ${shop.database}
      privileges: [CONNECT, TEMPORARY]
  reports:
    type: postgres:Schema
    properties:
      database: ${shop.database}
      name: reports
      owner: ${analyst.name}

variables:
  template:
    fn::invoke:
      function: postgres:getDatabase
      arguments:
        name: template1

outputs:
  connectionString: ${shop.connectionString}
  defaultEncoding: ${template.encoding}
