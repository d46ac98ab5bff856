# Its setup.py hard-codes six archs and downloads a prebuilt wheel. builder overrides both.
version: 1
project:
  name: causal-conv1d
  source: {pypi: causal-conv1d==1.7.0}
  smoke: [python -c "from causal_conv1d import causal_conv1d_fn"]
matrix:
  cuda: 12.8
  torch: 2.8
  arch: sm_89
