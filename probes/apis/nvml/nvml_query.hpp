#pragma once

#include "probes/apis/nvml/nvml_api.hpp"

namespace gpudoctor {

// Any query may be unsupported on a given card, which is not the same as zero.
inline Origin nvml_failure(nvmlReturn_t status, const char* symbol) {
  if (status == NVML_ERROR_NOT_SUPPORTED || status == NVML_ERROR_FUNCTION_NOT_FOUND)
    return absent(Absence::unsupported, symbol);
  const Absence why = status == NVML_ERROR_NO_PERMISSION ? Absence::no_permission : Absence::failed;
  return absent(why, symbol, cat("error ", static_cast<int>(status)));
}

// Runs a query whose last argument receives a `Raw`.
template <class Raw, class Value = Raw, class Query, class... Arguments>
Fact<Value> ask_nvml(const Query& query, Arguments... arguments) {
  Raw raw{};
  if (const nvmlReturn_t status = query(arguments..., &raw); status != NVML_SUCCESS)
    return nvml_failure(status, query.symbol());
  return {static_cast<Value>(raw), query.symbol()};
}

}  // namespace gpudoctor
