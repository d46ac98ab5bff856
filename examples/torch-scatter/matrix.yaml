# With no GPU in sight, its setup.py builds CPU code only. builder forces the CUDA build.
version: 1
project:
  name: torch-scatter
  source: {pypi: torch-scatter==2.1.2}
  smoke: ['python -c "import torch, torch_scatter; assert torch_scatter.scatter_max(torch.tensor([1, 5]), torch.tensor([0, 0]))[0] == 5"']
matrix:
  cuda: 12.8
  torch: 2.8
  arch: sm_89
