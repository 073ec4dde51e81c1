# A conda environment with the stack: NumPy, SciPy, pandas, Matplotlib, Jupyter, papermill, nbval
# and pytest. From the root of the checkout:
#
#     micromamba create -f environment.yml     # or: conda env create -f environment.yml
#     micromamba activate fsrepro
#     fsrepro reproduce --quick --out out
#
# The libraries come from requirements-lock.txt, so their versions are those of the make targets.
name: fsrepro
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  - pip:
      - "--only-binary=:all:"
      - --requirement requirements-lock.txt
      - --editable .
