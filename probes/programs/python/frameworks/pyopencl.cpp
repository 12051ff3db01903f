#include "probes/programs/python/frameworks/frameworks.hpp"

namespace gpudoctor {

void read_pyopencl(Inspection& pyopencl) {
  pyopencl.framework.backend = Backend::opencl;
  pyopencl.framework.compiles_kernels = true;
  pyopencl.load_required({"_cl.*so", "_cl.*pyd", "_cffi.*so", "_cffi.*pyd"});
}

}  // namespace gpudoctor
