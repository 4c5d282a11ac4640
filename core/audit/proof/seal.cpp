#include "core/audit/proof/seal.hpp"

#include <nlohmann/json.hpp>

#include "core/audit/run_record.hpp"

namespace sbx {
namespace {

std::string seal_statement(const Seal& seal) {
  return cat("sbx seal 1\n", seal.time, '\n', seal.first, '\n', seal.seq, '\n', seal.hash, '\n');
}

Json seal_fields(const Seal& seal) {
  return {{"v", 1},
          {"type", "seal"},
          {"time", seal.time},
          {"first", seal.first},
          {"seq", seal.seq},
          {"hash", seal.hash},
          {"public_key", seal.public_key},
          {"signature", seal.signature}};
}

Seal seal_from(const Json& fields) {
  Seal seal{text_field(fields, "time"),
            number_field(fields, "first").value_or(0),
            number_field(fields, "seq").value_or(0),
            text_field(fields, "hash"),
            text_field(fields, "public_key"),
            text_field(fields, "signature")};
  // Their order may change on the way, but no field may be there that the signature does not cover.
  const Json expected = seal_fields(seal);
  const auto is_kept = [&fields](const auto& field) {
    return fields.contains(field.first) && fields[field.first] == field.second;
  };
  if (fields.size() != expected.size() ||
      !std::ranges::all_of(expected.get_ref<const Json::object_t&>(), is_kept))
    seal.signature.clear();
  return seal;
}

}  // namespace

void Seal::sign(const SigningKey& key) {
  public_key = key.public_key();
  signature = key.sign(seal_statement(*this));
}

bool Seal::is_genuine() const { return is_signed_by(public_key, seal_statement(*this), signature); }

std::string Seal::json() const { return to_json_line(seal_fields(*this)); }

std::vector<Seal> parse_seals(std::string_view text) {
  if (const Json whole = parse_record(text); !whole.is_null()) return {seal_from(whole)};
  std::vector<Seal> seals;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty()) seals.push_back(seal_from(parse_record(line)));
  }
  if (seals.empty()) seals.emplace_back();
  return seals;
}

std::string prune_statement(std::int64_t through, std::string_view hash, std::string_view before) {
  return cat("sbx prune 1\n", through, '\n', hash, '\n', before, '\n');
}

}  // namespace sbx
