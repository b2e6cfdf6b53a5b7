version: "2"

run:
  timeout: 25m
  build-tags:
    - screenshot
    - soak

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        - crypto/rand.Read # it never returns an error
    misspell:
      ignore-rules:
        - creater # k8s.io/apiserver spells an interface so
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      - linters: [staticcheck] # Wake serves the deprecated kind on purpose
        text: 'SA1019: k8s.io/api/core/v1.Endpoint(s|Subset|sList) is deprecated'

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
