site_name: locbayes
site_dir: build/site
use_directory_urls: false

theme:
  name: mkdocs

nav:
  - Start:
      - Getting started: index.md
      - Installing: install.md
      - Coming from other tools: coming-from.md
  - Using it:
      - Smoothing a curve: regression.md
      - Time series: series.md
      - Recipes for series: series-recipes.md
      - Change points: changes.md
      - Choosing a noise law: noise.md
      - Pictures and volumes: pictures.md
      - Arrays beyond memory: dask.md
      - Scattered points: scattered.md
      - Tables: tables.md
      - Shapes and quantiles: shapes.md
      - Shrinkage: shrinkage.md
      - Dataframes and scikit-learn: dataframes.md
      - Long calls and stored results: running.md
      - C++: cpp.md
  - How it works:
      - The method: method.md
      - What the default recognises: auto.md
      - Tilings: tilings.md
      - Window, Minimax and Lepski: local-methods.md
      - The general posterior: general-posterior.md
      - From Bayes' rule to Stein's paradox: stein.md
  - Reference:
      - Python API: api.md
      - Benchmarks: benchmarks.md
      - Timings of every call: timings.md
      - Limits: limits.md
      - One call through the code: architecture.md
      - Contributing: contributing.md
      - Tuning the constants: tuning.md

validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            show_bases: false
            show_root_heading: true
            show_source: false
