site_name: nearfield
site_dir: build/site
use_directory_urls: false  # so that the site also works from the file system
exclude_docs: |
  /site/*.py
  __pycache__/
hooks: [docs/site/hooks.py]
watch: [python, README.md, CONTRIBUTING.md, CHANGELOG.md]

# With --strict, each warning fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # no requests to a font server
  features: [content.code.copy, navigation.footer]
extra_css: [site/extra.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 2 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false  # static analysis needs no compiled core
            extensions: [docs/site/docstrings.py]
            docstring_style: numpy
            docstring_options: { warnings: false }  # the tests check the docstrings
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - Workflow:
      - tables-and-texts.md
      - command-line.md
      - reading.md
      - features.md
      - encoders.md
      - explorer.md
      - cluster-names.md
      - labels.md
      - annotate.md
      - audit.md
      - saved-maps.md
  - Algorithms:
      - neighbors.md
      - maps.md
      - clusters.md
      - models.md
      - few-labels.md
      - word-vectors.md
      - text-classifiers.md
      - topics.md
      - sequences-and-networks.md
      - reinforcement.md
      - plots.md
      - tables.md
      - structures.md
      - numerics.md
  - Reference:
      - migrating.md
      - formats.md
      - limits.md
      - benchmarks.md
  - API: []  # docs/site/hooks.py adds a page for each subpackage
  - Development:
      - architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md
