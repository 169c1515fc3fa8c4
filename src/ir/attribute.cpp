#include "ir/attribute.h"

namespace nnferry {

Attribute::Attribute() = default;
Attribute::Attribute(const Attribute&) = default;
Attribute::Attribute(Attribute&&) noexcept = default;
Attribute& Attribute::operator=(const Attribute&) = default;
Attribute& Attribute::operator=(Attribute&&) noexcept = default;
Attribute::~Attribute() = default;

Attribute::Attribute(std::string name, double value)
    : name(std::move(name)), type(AttributeType::kFloat), floats{static_cast<float>(value)} {}

Attribute::Attribute(std::string name, std::string value)
    : name(std::move(name)), type(AttributeType::kString), strings{std::move(value)} {}

Attribute::Attribute(std::string name, Ints values)
    : name(std::move(name)), type(AttributeType::kInts), ints(std::move(values)) {}

Attribute::Attribute(std::string name, std::vector<float> values)
    : name(std::move(name)), type(AttributeType::kFloats), floats(std::move(values)) {}

Attribute::Attribute(std::string name, std::vector<std::string> values)
    : name(std::move(name)), type(AttributeType::kStrings), strings(std::move(values)) {}

Attribute::Attribute(std::string name, Tensor value)
    : name(std::move(name)), type(AttributeType::kTensor), tensors{{std::move(value)}} {}

Attribute::Attribute(std::string name, Type value)
    : name(std::move(name)), type(AttributeType::kType), types{std::move(value)} {}

Attribute::Attribute(std::string name, std::shared_ptr<Graph> value)
    : name(std::move(name)), type(AttributeType::kGraph), graphs{std::move(value)} {}

}  // namespace nnferry
