// NVENC, which a card, its driver's package and a container can each leave out.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

Outcome encoder_missing(const System& facts, const Program& program);
Outcome card_without_encoder(const System& facts, const Program& program);

}  // namespace gpudoctor
