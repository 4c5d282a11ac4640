#pragma once

#include "core/model/policy.hpp"
#include "core/model/risk.hpp"
#include "core/redact/redactor.hpp"

namespace sbx {

// Prints what the gateway would do with a request, short of looking its host up. Throws for a bad URL.
Decision answer_for_url(const std::string& method, const std::string& url, const NetworkPolicy& network,
                        const Redactor& redactor, bool as_json);

}  // namespace sbx
