name: servers-yaml
runtime: yaml
plugins:
  providers:
    - name: rest
      path: ../..

resources:
  web:
    type: rest:Server
    properties:
      image: debian
      memoryMb: 2048

outputs:
  name: ${web.name}
  address: ${web.address}
