repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and the order of the layers
        entry: nox --no-install -r -s lint
        language: system
        types: [python]
        pass_filenames: false
