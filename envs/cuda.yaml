# ergodrift.yaml and the cuda extra, for a study with `device: cuda`.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - cftime==1.6.7
      - jinja2==3.1.6
      - llvmlite==0.50.0
      - matplotlib==3.11.2
      - netCDF4==1.7.6
      - numba==0.68.1
      - numba-cuda[cu13]==0.30.4
      - numpy==2.4.6
      - openpyxl==3.1.5
      - pandas==3.1.2
      - platformdirs==4.16.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - scipy==1.17.1
      - sympy==1.14.0
      - threadpoolctl==3.8.0
      - tqdm==4.70.2
      - xarray==2026.9.0
