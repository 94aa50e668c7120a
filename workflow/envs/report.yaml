channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11
  - jinja2 >=3.1
  - matplotlib-base >=3.10
  - pandas >=3
  - pyarrow >=20
  - scipy >=1.15
