name: tenant-typescript
runtime: nodejs
plugins:
  providers:
    - name: postgres
      path: ../..
