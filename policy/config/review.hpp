#pragma once

#include <vector>

#include "policy/config/sources.hpp"

// One policy file looked at by itself, for those who write it or are to trust it.
namespace sbx::config {

struct FileReview {
  PolicyFile file;
  // The file applied in full over the defaults, within the ceiling.
  Policy alone;
  // For a workspace's file: what holds only with trust, a statement for each value, in the order of lines.
  Statements needs_trust;
  // The same, and every ask pattern: with trust it may lift a denial of any file that a later run reads.
  Statements may_loosen;
};

// Reads the file once, so that all of the review is about the bytes that its digest names. Throws for
// anything that is wrong in this file; other files that are broken count as absent.
FileReview review_file(Layer layer, const std::string& path, const Context& context);

// The files that a run would read, none of them opened yet.
std::vector<PolicyFile> files_in_force(const PolicyRequest& request, const Context& context);

}  // namespace sbx::config
