#include <expat.h>

#include <memory>

#include "policy/settings/formats.hpp"

namespace sbx {
namespace {

std::string escape_xml(std::string_view text) {
  return replace_all(replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;"),
                     "\"", "&quot;");
}

// Settings have text only in elements that hold no others, so any other text is left out.
class XmlCopy {
 public:
  explicit XmlCopy(const EditSetting& edit) : edit_(edit) {}

  void open(const char* name, const char** attributes) {
    open_.back().has_children = true;
    keys_.emplace_back(name);
    Element& element = open_.emplace_back();
    for (; *attributes != nullptr; attributes += 2) {
      keys_.emplace_back(attributes[0]);
      if (const auto value = edit_(keys_, attributes[1]))
        element.attributes += cat(' ', attributes[0], "=\"", escape_xml(*value), '"');
      keys_.pop_back();
    }
  }

  void add_text(std::string_view text) { open_.back().text += text; }

  void close() {
    const Element element = std::move(open_.back());
    open_.pop_back();
    const std::optional<std::string> text =
        element.has_children ? std::nullopt : edit_(keys_, trim(element.text));
    if (text || !element.children.empty() || keys_.size() == 1) {
      open_.back().children +=
          cat('<', keys_.back(), element.attributes, '>', text ? escape_xml(*text) : '\n' + element.children,
              "</", keys_.back(), ">\n");
    }
    keys_.pop_back();
  }

  const std::string& document() const { return open_.front().children; }

 private:
  struct Element {
    std::string attributes, text, children;
    bool has_children = false;
  };

  const EditSetting& edit_;
  Strings keys_;
  std::vector<Element> open_{1};
};

}  // namespace

std::optional<std::string> rewrite_xml(std::string_view text, const EditSetting& edit) {
  const std::unique_ptr<XML_ParserStruct, decltype(&::XML_ParserFree)> parser(::XML_ParserCreate(nullptr),
                                                                              ::XML_ParserFree);
  if (!parser) return std::nullopt;
  XmlCopy copy(edit);
  ::XML_SetUserData(parser.get(), &copy);
  ::XML_SetElementHandler(
      parser.get(),
      [](void* to, const char* name, const char** attributes) {
        static_cast<XmlCopy*>(to)->open(name, attributes);
      },
      [](void* to, const char* /*name*/) { static_cast<XmlCopy*>(to)->close(); });
  ::XML_SetCharacterDataHandler(parser.get(), [](void* to, const char* bytes, int size) {
    static_cast<XmlCopy*>(to)->add_text({bytes, static_cast<std::size_t>(size)});
  });
  if (::XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), 1) != XML_STATUS_OK)
    return std::nullopt;
  return copy.document();
}

}  // namespace sbx
