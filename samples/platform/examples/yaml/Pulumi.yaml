name: platform-yaml
runtime: yaml
plugins:
  providers:
    - name: platform
      path: ../..
    - name: files
      path: ../../../files

resources:
  staging:
    type: platform:Environment
    properties:
      folder: ${pulumi.cwd}
      size: large
      network:
        allowedRange: 10.0.0.0/16
      database:
        user: app
        password:
          fn::secret: example-password
      signingKey:
        fn::secret: example-key

outputs:
  url: ${staging.url}
