# From the checkout: conda env create -f environment.yml && conda activate bpsplines
# The dependencies are declared in pyproject.toml and pinned in requirements.lock.
name: bpsplines
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pip
  - pip:
      - --requirement requirements.lock
      - --editable .[notebooks]
