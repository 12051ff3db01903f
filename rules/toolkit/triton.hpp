// What a program that compiles as it runs, such as Triton, needs of the machine.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

Outcome lacks_host_tools(const System& facts, const Program& program);
Outcome ptxas_older_than_card(const System& facts, const Program& program);

}  // namespace gpudoctor
