# Written by scripts/refresh_torch.py. Do not edit.
torch_pins:
  defaults: {source: metadata of torch's wheels}
  1.13.0: {build: cu117, cublas: 11.10.3.66}
  1.13.1: {build: cu117, cublas: 11.10.3.66}
  2.0.0: {build: cu117, triton: 2.0.0, cublas: 11.10.3.66}
  2.0.1: {build: cu117, triton: 2.0.0, cublas: 11.10.3.66}
  2.1.0: {build: cu121, triton: 2.1.0, cublas: 12.1.3.1}
  2.1.1: {build: cu121, triton: 2.1.0, cublas: 12.1.3.1}
  2.1.2: {build: cu121, triton: 2.1.0, cublas: 12.1.3.1}
  2.2.0: {build: cu121, triton: 2.2.0, cublas: 12.1.3.1}
  2.2.1: {build: cu121, triton: 2.2.0, cublas: 12.1.3.1}
  2.2.2: {build: cu121, triton: 2.2.0, cublas: 12.1.3.1}
  2.3.0: {build: cu121, triton: 2.3.0, cublas: 12.1.3.1}
  2.3.1: {build: cu121, triton: 2.3.1, cublas: 12.1.3.1}
  2.4.0: {build: cu121, triton: 3.0.0, cublas: 12.1.3.1}
  2.4.1: {build: cu121, triton: 3.0.0, cublas: 12.1.3.1}
  2.5.0: {build: cu124, triton: 3.1.0, cublas: 12.4.5.8}
  2.5.1: {build: cu124, triton: 3.1.0, cublas: 12.4.5.8}
  2.6.0: {build: cu124, triton: 3.2.0, cublas: 12.4.5.8}
  2.7.0: {build: cu126, triton: 3.3.0, cublas: 12.6.4.1}
  2.7.1: {build: cu126, triton: 3.3.1, cublas: 12.6.4.1}
  2.8.0: {build: cu128, triton: 3.4.0, cublas: 12.8.4.1}
  2.9.0: {build: cu128, triton: 3.5.0, cublas: 12.8.4.1}
  2.9.1: {build: cu128, triton: 3.5.1, cublas: 12.8.4.1}
  2.10.0: {build: cu128, triton: 3.6.0, cublas: 12.8.4.1}
  2.11.0: {build: cu130, triton: 3.6.0, cublas: 13.1.0.3, arm64: true}
  2.12.0: {build: cu130, triton: 3.7.0, cublas: 13.1.1.3, arm64: true}
  2.12.1: {build: cu130, triton: 3.7.1, cublas: 13.1.1.3, arm64: true}
  2.13.0: {build: cu130, triton: 3.7.1, cublas: 13.1.1.3, arm64: true}
  2.14.0: {build: cu130, triton: 3.8.0, cublas: 13.1.1.3, arm64: true}
  2.14.1: {build: cu130, triton: 3.8.0, cublas: 13.1.1.3, arm64: true}
  2.15.0: {build: cu132, triton: 3.9.0, cublas: 13.4.1.3, arm64: true}
  2.16.0: {build: cu132, triton: 3.9.0, cublas: 13.4.3.11, arm64: true}
