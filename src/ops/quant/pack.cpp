// Pack and Unpack: small codes as a stream of bits along one axis.
#include <algorithm>
#include <bit>
#include <utility>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/core/rows.h"
#include "ops/core/symbolic_elements.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

// Each group of codes is one number in base `radix`, lowest digit first, that takes `width` bits.
struct Packing {
  int64_t axis;
  int64_t radix;
  int64_t group_size;
  int64_t width;
  DType word_type;

  static Packing read(const Operands& op, DType word_type) {
    require(op.has("radix") == op.has("group_size") && op.has("radix") != op.has("bits"),
            "it needs either 'bits', or both 'radix' and 'group_size'");
    const int64_t bits = op.integer("bits", 1);
    require(bits >= 1 && bits <= 8, "'bits' is {}; it must be from 1 to 8", bits);
    const int64_t radix = op.integer("radix", int64_t{1} << bits);
    require(radix >= 2 && radix <= 256, "'radix' is {}; it must be from 2 to 256", radix);
    const int64_t group_size = op.integer("group_size", 1);
    require(group_size > 0, "'group_size' is {}; it must be positive", group_size);
    int64_t numbers = 1;
    for (int64_t digit = 0; digit < group_size; ++digit) {
      require(numbers <= INT64_MAX / radix, "{} digits in base {} do not fit in int64", group_size, radix);
      numbers *= radix;
    }
    const auto width = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(numbers - 1)));
    return {normalize_axis(op.integer("axis"), op.rank(0)), radix, group_size, width, word_type};
  }

  Dim words_for(const Dim& codes) const {
    return ceil_div(ceil_div(codes, group_size) * width, bit_width(word_type));
  }

  // Calls `visit(position of the word, bit of the word, bit of the number)` for each bit of a group.
  template <class Visit>
  void for_each_bit(const Rows& words, int64_t row, int64_t first_code, Visit visit) const {
    const int word_bits = bit_width(word_type);
    for (int64_t bit = 0; bit < width; ++bit) {
      const int64_t place = first_code / group_size * width + bit;
      visit(words.position(row, place / word_bits), place % word_bits, bit);
    }
  }
};

struct Pack : Packing {
  static Pack read(const Operands& op) {
    const DType type = dtype_from_code(op.integer("output_type"));
    require(type == DType::kUint8 || type == DType::kUint32,
            "'output_type' is {}; it must be uint8 or uint32", name_of(type));
    return {Packing::read(op, type)};
  }

  void infer(Infer& c) const {
    Shape shape = c.shape(0);
    shape[axis] = words_for(shape[axis]);
    c.set_dtype(0, word_type);
    c.set_shape(0, shape);
  }

  void eval(Eval& c) const {
    const Elements<uint8_t> codes = c.input(0).as<uint8_t>();
    const Rows from(c.input(0).shape(), axis);
    const Rows to(c.output_shape(0), axis);
    Ints words(affordable<int64_t>(element_count(c.output_shape(0))));
    for (int64_t row = 0; !codes.empty() && row < from.count(); ++row) {
      for (int64_t first = 0; first < from.length; first += group_size) {
        int64_t number = 0;
        for (int64_t i = std::min(first + group_size, from.length); i-- > first;) {
          const int64_t code = codes[from.position(row, i)];
          require(code < radix, "code {} is outside [0, {}]", code, radix - 1);
          number = number * radix + code;
        }
        for_each_bit(to, row, first, [&](int64_t word, int64_t place, int64_t bit) {
          words[word] |= (number >> bit & 1) << place;
        });
      }
    }
    c.set(0, std::move(words));
  }
};

struct Unpack : Packing {
  Dim count;

  static Unpack read(const Operands& op) { return {Packing::read(op, op.dtype(0)), op.dim("count")}; }

  void infer(Infer& c) const {
    Shape shape = c.shape(0);
    const Dim words = std::exchange(shape[axis], as_size(count));
    c.set_shape(0, shape);
    if (word_type == DType::kUnknown) return;
    const Dim needed = words_for(shape[axis]);
    require(!shape[axis].constant() || needed.constant(), "'count' needs more words than can exist");
    unify(words, needed, "the words given and those that 'count' needs");
  }

  void eval(Eval& c) const {
    const Elements<int64_t> words = c.input(0).as<int64_t>();
    const Rows from(c.input(0).shape(), axis);
    const Rows to(c.output_shape(0), axis);
    std::vector<uint8_t> codes(affordable<uint8_t>(element_count(c.output_shape(0))));
    for (int64_t row = 0; !codes.empty() && row < to.count(); ++row) {
      for (int64_t first = 0; first < to.length; first += group_size) {
        int64_t number = 0;
        for_each_bit(from, row, first, [&](int64_t word, int64_t place, int64_t bit) {
          number |= (words[word] >> place & 1) << bit;
        });
        for (int64_t i = first; i < first + group_size; ++i, number /= radix) {
          if (i < to.length) codes[to.position(row, i)] = static_cast<uint8_t>(number % radix);
        }
        require(number == 0, "a group holds more than {} digits in base {}", group_size, radix);
      }
    }
    c.set(0, std::move(codes));
  }
};

constexpr Operator kPackOperators[] = {
    define<Pack::read>("Pack", mixes_stated_axis),
    define<Unpack::read>("Unpack", mixes_stated_axis),
};

}  // namespace

Operators pack_operators() { return kPackOperators; }

}  // namespace nnferry
