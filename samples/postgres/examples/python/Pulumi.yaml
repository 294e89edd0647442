name: tenant-python
runtime: python
plugins:
  providers:
    - name: postgres
      path: ../..
