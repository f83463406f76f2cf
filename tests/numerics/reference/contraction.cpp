#include "numerics/reference/contraction.h"

#include <map>
#include <numeric>

#include "numerics/reference/bounded.h"
#include "numerics/reference/promotion.h"

namespace jit::test {
namespace {

/// More would take the reference, and the simulated GPU, too long.
constexpr std::int64_t kMostProducts = 3'000'000;
constexpr std::int64_t kCostOfElement = 8;

/// An operand's elements by the positions of the result and of the sum.
class Factor {
 public:
  Factor(Array x, const std::string& letters, const std::string& kept, const std::string& summed)
      : values_(std::move(x.values)), kept_(kept.size()), summed_(summed.size()) {
    std::int64_t stride = 1;
    for (int axis = x.rank(); axis-- > 0; stride *= x.shape[axis]) {
      if (x.shape[axis] == 1) continue;
      const std::size_t place = kept.find(letters[axis]);
      (place < kept.size() ? kept_[place] : summed_[summed.find(letters[axis])]) += stride;
    }
  }

  Real at(const Ints& kept, const Ints& summed) const {
    return values_[offset(kept, kept_) + offset(summed, summed_)];
  }

 private:
  static std::int64_t offset(const Ints& at, const Ints& strides) {
    return std::inner_product(at.begin(), at.end(), strides.begin(), std::int64_t{0});
  }

  Reals values_;
  Ints kept_;
  Ints summed_;
};

std::map<char, std::int64_t> sizes_of(const Arrays& operands,
                                      const std::vector<std::string>& letters) {
  std::map<char, std::int64_t> sizes;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].rank() != std::ssize(letters[i])) throw Refused("each axis needs a letter");
    for (int axis = 0; axis < operands[i].rank(); ++axis) {
      std::int64_t& size = sizes.try_emplace(letters[i][axis], 1).first->second;
      size = broadcast(Ints{size}, Ints{operands[i].shape[axis]})[0];
    }
  }
  return sizes;
}

}  // namespace

Expected contracted(const Arrays& operands, const std::vector<std::string>& letters,
                    const std::string& result) {
  const std::map<char, std::int64_t> sizes = sizes_of(operands, letters);
  Ints shape;
  for (const char letter : result) shape.push_back(sizes.at(letter));
  std::string summed;
  Ints extent;
  for (const auto& [letter, size] : sizes) {
    if (result.find(letter) != std::string::npos) continue;
    summed += letter;
    extent.push_back(size);
  }
  if (size_of(shape) * (size_of(extent) + kCostOfElement) > kMostProducts) {
    throw Refused("too many products");
  }

  const DType dtype = promoted(operands);
  std::vector<Factor> factors;
  factors.reserve(operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    factors.emplace_back(cast(operands[i], dtype), letters[i], result, summed);
  }

  if (!is_float(dtype)) {
    return {tabulate(dtype, shape, [&](const Ints& at) {
      std::uint64_t sum = 0;
      for_each_position(extent, [&](const Ints& term) {
        std::uint64_t product = 1;
        for (const Factor& factor : factors) product *= encode(factor.at(at, term), dtype);
        sum += product;
      });
      return wrap(sum, dtype);
    })};
  }

  const DType working = working_dtype(dtype);
  Line sums;
  for_each_position(shape, [&](const Ints& at) {
    Sum sum(dtype);
    for_each_position(extent, [&](const Ints& term) {
      Bounded product{factors[0].at(at, term), working};
      for (std::size_t i = 1; i < factors.size(); ++i) {
        product = product * Bounded{factors[i].at(at, term), working};
      }
      sum.add(product);
    });
    sums.push_back(sum.total());
  });
  return expectation(dtype, shape, sums);
}

Expected multiplied(const Array& a, const Array& b) {
  if (a.rank() == 0 || b.rank() == 0) throw Refused("an operand has no axes");
  if (a.shape.back() != b.shape[std::max(b.rank() - 2, 0)]) throw Refused("inner sizes differ");
  const auto batch = [](const Array& x) {
    return std::string("ABCDEFGHIJ").substr(10 - std::max(x.rank() - 2, 0));
  };
  const std::string m = a.rank() > 1 ? "m" : "";
  const std::string n = b.rank() > 1 ? "n" : "";
  return contracted({a, b}, {batch(a) + m + "k", batch(b) + "k" + n},
                    batch(a.rank() > b.rank() ? a : b) + m + n);
}

}  // namespace jit::test
