#pragma once

#include "probes/programs/python/inspection.hpp"

namespace gpudoctor {

// Every package of src/knowledge/gpu_packages.csv that the interpreter would find.
std::vector<Framework> read_frameworks(const Site& site);

// One reader a framework.
void read_torch(Inspection& torch);
void read_tensorflow(Inspection& tensorflow);
void read_jax(Inspection& jax);
void read_onnxruntime(Inspection& onnxruntime);
void read_paddle(Inspection& paddle);
void read_cupy(Inspection& cupy);
void read_numba(Inspection& numba);
void read_pyopencl(Inspection& pyopencl);
void read_theano(Inspection& theano);
void read_pygpu(Inspection& pygpu);
void read_extension(Inspection& extension);

// The makers' x86-64 wheels are compiled for AVX. conda's, and a wheel from a file or an address, may not be.
void expect_avx_of_official_wheel(Inspection& inspection);
// The roots of the toolkits that a framework finds without the loader's help, in the order that it tries them.
Strings toolkit_roots(const Site& site);

}  // namespace gpudoctor
