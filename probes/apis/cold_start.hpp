// Without persistence mode the driver starts each card for its first client, and stops it after its last.
#pragma once

#include "os/process.hpp"

namespace gpudoctor {

// The seconds to wait for the drivers: as given, or else enough to start this machine's cards.
double driver_timeout(const Host& host, std::optional<double> given);

// A client of the driver, so that one worker after another finds the cards started. What goes wrong in it goes wrong
// in NVML's own worker too, which reports it.
RunningProcess open_driver_client(const Host& host);

}  // namespace gpudoctor
