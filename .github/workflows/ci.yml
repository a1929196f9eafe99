name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  without-a-gpu:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  msvc:
    runs-on: windows-2022
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: Jimver/cuda-toolkit@v0.2.23
        with:
          cuda: 12.6.0
          method: network
          sub-packages: '["nvcc", "cudart", "thrust"]'
      - uses: ilammy/msvc-dev-cmd@v1
      - run: >
          cmake -S test/hosts -B build/msvc -G Ninja -DCMAKE_CXX_COMPILER=cl -DCMAKE_BUILD_TYPE=Release
          -DCMAKE_CXX_FLAGS_RELEASE=/O2 "-DCUDA_HEADERS=$env:CUDA_PATH/include"
      - run: cmake --build build/msvc -- -k 0
      - run: ctest --test-dir build/msvc --output-on-failure
      - name: Compile every feature for a GPU
        run: >
          nvcc -std=c++17 -arch=sm_90 --extended-lambda -Xcompiler /permissive- -Xcompiler /bigobj
          -I include -odir build -c test/build/user/main.cu test/build/algorithms.cu
