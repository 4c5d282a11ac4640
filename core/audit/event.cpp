#include "core/audit/event.hpp"

#include <nlohmann/json.hpp>

#include "core/base/digest.hpp"
#include "core/base/escape.hpp"

namespace sbx {
namespace {

// Rises only if a field changes its meaning; new fields and types leave it alone.
constexpr int record_version = 1;

template <typename Enum>
Json name_or_null(std::optional<Enum> value) {
  return value ? Json(name_of(*value)) : Json();
}

}  // namespace

Event::Event(Literal type, std::string_view run) : fields_(std::make_unique<Json>(Json::object())) {
  (*fields_)["type"] = type.text;
  (*fields_)["run"] = run.empty() ? Json() : Json(run);
}

Event::Event(Event&& other) noexcept = default;
Event& Event::operator=(Event&& other) noexcept = default;
Event::~Event() = default;

void Event::set_text(Literal key, const Redacted& text) {
  if (text.bytes().empty()) {
    (*fields_)[key.text] = nullptr;
  } else {
    sbx::set_text(*fields_, key.text, text.bytes());
  }
}

void Event::set_word(Literal key, Literal word) { (*fields_)[key.text] = word.text; }

void Event::set_list(Literal key, const std::vector<Redacted>& list) {
  Strings items;
  items.reserve(list.size());
  for (const Redacted& item : list) items.push_back(item.bytes());
  set_texts(*fields_, key.text, items);
}

void Event::set_table(Literal key, const Table& table) {
  Json shown = Json::object();
  Json encoded = Json::object();
  bool valid = true;
  for (const auto& [name, value] : table) {
    shown[to_utf8(name.bytes())] = to_utf8(value.bytes());
    encoded[to_base64(name.bytes())] = to_base64(value.bytes());
    valid = valid && is_utf8(name.bytes()) && is_utf8(value.bytes());
  }
  (*fields_)[key.text] = std::move(shown);
  if (!valid) (*fields_)[cat(key.text, "_base64")] = std::move(encoded);
}

void Event::set_number(Literal key, std::optional<std::int64_t> number) {
  (*fields_)[key.text] = number ? Json(*number) : Json();
}

void Event::set_flag(Literal key, bool flag) { (*fields_)[key.text] = flag; }

void Event::set_time(Literal key, Time time) { (*fields_)[key.text] = format_time(time); }

void Event::set_digest(Literal key, std::string_view digest) {
  const bool valid =
      digest.size() == 64 && digest.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  (*fields_)[key.text] = valid ? Json(digest) : Json();
}

void Event::set_name(Literal key, std::optional<Risk> risk) { (*fields_)[key.text] = name_or_null(risk); }

void Event::set_name(Literal key, std::optional<Decision> decision) {
  (*fields_)[key.text] = name_or_null(decision);
}

void Event::set_name(Literal key, const Outcome& outcome) { (*fields_)[key.text] = name_of(outcome); }

void Event::add_fields_of(const Event& other) {
  for (const auto& [key, value] : other.fields().get_ref<const Json::object_t&>()) {
    if (key != "type" && key != "run") (*fields_)[key] = value;
  }
}

Event Event::carried(const Json& record) {
  Event event("", {});
  Json& fields = *event.fields_ = record;
  if (!fields.contains("was_seq")) {
    fields["was_seq"] = number_field(record, "seq").value_or(0);
    fields["was_time"] = text_field(record, "time");
  }
  for (const char* key : {"v", "seq", "time", "prev"}) fields.erase(key);
  return event;
}

Bytes Event::memory() const {
  constexpr Bytes for_each_value = 96;
  const auto size_of = [](const Json& value) {
    return for_each_value + (value.is_string() ? value.get_ref<const std::string&>().size() : 0);
  };
  Bytes total = 0;
  for (const Json& value : *fields_) {
    total += size_of(value);
    if (!value.is_array()) continue;
    for (const Json& item : value) total += size_of(item);
  }
  return total;
}

std::string Event::record(std::int64_t seq, Time time, std::string_view previous) const {
  const std::string fields = to_json_line(*fields_);
  return cat(R"({"v":)", record_version, R"(,"seq":)", seq, R"(,"time":")", format_time(time),
             R"(","prev":")", previous, R"(",)", std::string_view(fields).substr(1));
}

}  // namespace sbx
