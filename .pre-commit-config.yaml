# The hooks use the linter versions in pyproject.toml, through ./run, so they agree with CI.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ./run tool ruff check --fix
        language: system
        types_or: [python, pyi]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: ./run tool ruff format
        language: system
        types_or: [python, pyi]
        require_serial: true
      - id: mypy
        name: mypy
        entry: ./run tool mypy
        language: system
        files: ^python/.*\.pyi?$
        pass_filenames: false
      - id: clang-format
        name: clang-format
        entry: ./run tool clang-format -i
        language: system
        types: [c++]
        require_serial: true
      - id: deno-fmt
        name: deno fmt
        entry: ./run tool deno fmt --quiet
        language: system
        types: [javascript]
        require_serial: true
      - id: deno-lint
        name: deno lint
        entry: ./run tool deno lint --quiet
        language: system
        types: [javascript]
        require_serial: true
