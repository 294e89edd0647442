name: tenant-go
runtime: go
plugins:
  providers:
    - name: postgres
      path: ../..
