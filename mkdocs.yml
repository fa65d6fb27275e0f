site_name: symbed
site_description: Turn a wide table into a few short formulas
strict: true
# The site can then be read straight from its folder.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

extra_css: [site.css]
plugins: [search]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

nav:
  - Start here: index.md
  - Tutorials:
      - tutorials/reduce.md
      - tutorials/clusters.md
      - tutorials/dates.md
      - tutorials/dose-response.md
  - See a table:
      - reducing.md
      - papers.md
      - clusters.md
      - scales.md
  - Predict:
      - predicting.md
      - outcomes.md
      - laws.md
      - compositions.md
  - Check and use a model:
      - report.md
      - trust.md
      - exports.md
  - Background:
      - how-it-works.md
      - benchmarks.md
      - studies.md
  - Reference:
      - tables.md
      - large-tables.md
      - command-line.md
      - api.md
      - language.md
      - model-file.md
      - architecture.md
