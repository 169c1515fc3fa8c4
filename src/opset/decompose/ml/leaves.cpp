#include "opset/decompose/ml/leaves.h"

#include <algorithm>
#include <map>
#include <utility>

#include "opset/decompose/ml/predictions.h"
#include "opset/shared/coordinates.h"

namespace nnferry::opset {
namespace {

// The features, followed by their negatives if a branch tests one.
class TestedColumns {
 public:
  TestedColumns(Term features, const BinaryTrees& trees) : values(features) {
    for (const BinaryTrees::Branch& branch : trees.branches) {
      require(branch.feature >= 0 && branch.feature < features.dim(1).constant().value_or(INT32_MAX / 2),
              "a tree tests feature {}, which the input lacks", branch.feature);
      count = std::max(count, branch.feature + 1);
    }
    used_ = count;
    if (std::ranges::none_of(trees.branches, &BinaryTrees::Branch::negates)) return;
    const Term tested = features.slice(1, 0, used_);
    values = concat({tested, -tested}, 1);
    count = 2 * used_;
  }

  int64_t column_of(const BinaryTrees::Branch& branch) const {
    return branch.feature + (branch.negates ? used_ : 0);
  }

  Term values;
  int64_t count = 1;

 private:
  int64_t used_;
};

Term index_table(Rewrite& r, const Ints& indices) {
  return r.term(r.constant(Tensor::vector(indices).cast(DType::kInt32)));
}

// The tests on the way to a leaf: each branch's position within its tree, and whether it went below.
struct LeafPath {
  int64_t leaf;
  std::vector<std::pair<int64_t, bool>> answers;
};

struct TreePaths {
  std::map<int64_t, int64_t> positions;  // of the branches, by their number
  std::vector<LeafPath> paths;
};

TreePaths paths_of_tree(const BinaryTrees& trees, int64_t root) {
  TreePaths found;
  std::vector<LeafPath> pending = {{root}};
  while (!pending.empty()) {
    LeafPath path = std::move(pending.back());
    pending.pop_back();
    if (trees.is_leaf(path.leaf)) {
      found.paths.push_back(std::move(path));
      require_small_table(static_cast<double>(found.paths.size()), static_cast<double>(found.paths.size()));
      continue;
    }
    const int64_t position =
        found.positions.try_emplace(path.leaf, std::ssize(found.positions)).first->second;
    for (const bool is_below : {false, true}) {
      LeafPath longer = {is_below ? trees.branch(path.leaf).below : trees.branch(path.leaf).other,
                         path.answers};
      longer.answers.emplace_back(position, is_below);
      pending.push_back(std::move(longer));
    }
  }
  return found;
}

}  // namespace

CombineLeaves leaves_by_walking(Rewrite& r, Term features, const BinaryTrees& trees) {
  const TestedColumns columns(features, trees);
  // A leaf leads to itself, so that all trees can take the same number of steps.
  Ints tested(trees.leaves.size()), below = iota(std::ssize(trees.leaves)), other = below;
  std::vector<double> thresholds(trees.leaves.size());
  for (const BinaryTrees::Branch& branch : trees.branches) {
    tested.push_back(columns.column_of(branch));
    thresholds.push_back(branch.threshold);
    below.push_back(branch.below);
    other.push_back(branch.other);
  }
  const Term tested_table = index_table(r, tested), below_table = index_table(r, below),
             other_table = index_table(r, other);
  const Term threshold_table = real_table(r, {std::ssize(thresholds)}, thresholds, features.dtype());

  Term nodes = index_table(r, trees.roots);
  const int64_t depth = std::max<int64_t>(trees.depth(), 1);
  for (int64_t level = 0; level < depth; ++level) {
    const Term indices = take(tested_table, 0, nodes);
    // All samples start at the same roots.
    const Term values = level == 0 ? take(columns.values, 1, indices)
                                   : columns.values.apply("GatherElements", {indices}, {{"axis", 1}});
    const Term is_below = values < take(threshold_table, 0, nodes);
    const Term if_below = take(below_table, 0, nodes);
    nodes = where(is_below, if_below, take(other_table, 0, nodes));
  }
  return [nodes](Term table, const std::string& reduction) {
    return take(table, 0, nodes).reduce(reduction, {1}, /*keep_axes=*/false);
  };
}

CombineLeaves leaves_by_products(Rewrite& r, Term features, const BinaryTrees& trees) {
  const TestedColumns columns(features, trees);
  const int64_t count = std::ssize(trees.roots);
  std::vector<TreePaths> all;
  int64_t tests = 1, paths = 1;  // the most in any tree
  for (const int64_t root : trees.roots) {
    all.push_back(paths_of_tree(trees, root));
    tests = std::max(tests, std::ssize(all.back().positions));
    paths = std::max(paths, std::ssize(all.back().paths));
    require_small_table(static_cast<double>(count * tests), static_cast<double>(paths));
  }

  // A path's sum is 1 if all its answers fit, and lower by 1 for each that does not.
  Ints tested(count * tests), leaves(count * paths);
  std::vector<double> thresholds(count * tests), signs(count * tests * paths), offsets(count * paths);
  for (int64_t tree = 0; tree < count; ++tree) {
    for (const auto& [node, position] : all[tree].positions) {
      tested[tree * tests + position] = columns.column_of(trees.branch(node));
      thresholds[tree * tests + position] = trees.branch(node).threshold;
    }
    for (int64_t i = 0; i < std::ssize(all[tree].paths); ++i) {
      leaves[tree * paths + i] = all[tree].paths[i].leaf;
      offsets[tree * paths + i] = 1;
      for (const auto& [position, is_below] : all[tree].paths[i].answers) {
        signs[(tree * tests + position) * paths + i] = is_below ? 1 : -1;
        offsets[tree * paths + i] -= is_below ? 1 : 0;
      }
    }
  }
  const DType type = features.dtype();
  const Term is_below =
      take(columns.values, 1, r.term(r.ints(tested))) < real_table(r, {count * tests}, thresholds, type);
  const Term answers = is_below.cast(type).reshape({-1, count, 1, tests});
  const Term sums = answers.apply("MatMul", {real_table(r, {1, count, tests, paths}, signs, type)})
                        .reshape({-1, count * paths});
  const Term is_reached = (sums + real_table(r, {count * paths}, offsets, type)).apply("Relu");
  return [&r, is_reached, leaves](Term table, const std::string& reduction) {
    if (reduction != "ReduceSum") unsupported("products can only sum the leaves");
    return is_reached.cast(table.dtype()).apply("MatMul", {take(table, 0, r.term(r.ints(leaves)))});
  };
}

}  // namespace nnferry::opset
