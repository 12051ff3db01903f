#pragma once

#include "model/report.hpp"

namespace gpudoctor {

struct XidMeaning {
  std::string name;
  std::string kind;                  // driver, application, contained, informational, or a kind of hardware fault
  std::optional<Severity> severity;  // set for a hardware fault
  bool lasts = false;                // through a reset
  bool guessed = false;              // the code has a fatal and a harmless form, and the line names neither
};

// With an empty kind for an event that is no Xid, or one that the table lacks.
XidMeaning xid_meaning(const KernelEvent& event);

}  // namespace gpudoctor
