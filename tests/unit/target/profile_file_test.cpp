#include "target/profile_file.h"

#include <gtest/gtest.h>

#include "base/codes.h"
#include "stored_profile.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace nnferry::target {
namespace {

Profile extended_with(const std::string& members) {
  return parse_profile(R"({"format": 1, "extends": "board", )" + members + "}",
                       [](const std::string& /*name*/) { return stored_profile(); });
}

TEST(ProfileFile, TheFirstFormatStillOpens) {
  const Profile profile = stored_profile();
  EXPECT_EQ(profile.name + " " + profile.runtime + " " + profile.version, "board opencv 4.10.0");
  EXPECT_TRUE(profile.probed && !profile.external_data && !profile.free_sizes);
  EXPECT_EQ(profile.opsets.at(""), (Interval{9, 17}));
  EXPECT_EQ(profile.opsets.at("com.vendor"), (Interval{1, Interval::kUnbounded}));
  EXPECT_EQ(profile.ir_version, 8);
  EXPECT_EQ(profile.input_types, (DTypes{DType::kFloat, DType::kInt32}));
  EXPECT_EQ(forms_of(profile, "ai.onnx", "Softmax").size(), 2);
  EXPECT_EQ(forms_of(profile, "com.microsoft", "Gelu").size(), 0);
  EXPECT_EQ(profile.avoid.size(), 5);
}

TEST(ProfileFile, WhatIsWrittenReadsBack) {
  EXPECT_EQ(parse_profile(profile_text(stored_profile()), {}), stored_profile());
  for (const std::string& name : shipped_profile_names()) {
    const Profile shipped = *find_profile(name).profile;
    EXPECT_EQ(shipped.name, name);
    EXPECT_TRUE(parse_profile(profile_text(shipped), {}) == shipped) << name;
  }
}

TEST(ProfileFile, TakesAByteOrderMarkWindowsLineEndsAndComments) {
  const Profile profile = parse_profile(
      "\xEF\xBB\xBF{\r\n\"format\": 1, // why\r\n\"opsets\": {\"ai.onnx\": /* only */ 11},\r\n\"operators\": "
      "{}}\r\n",
      {});
  EXPECT_EQ(profile.opsets.at(""), (Interval{11, 11}));
}

TEST(ProfileFile, ExtendsEntryByEntry) {
  const Profile profile =
      extended_with(R"json("opsets": {"ai.onnx.ml": false}, "free_sizes": true, "input_types": null,
      "operators": {"Relu": false, "Erf": true}, "avoid": [{"pattern": "Neg(Neg(_))"}])json");
  EXPECT_TRUE(profile.free_sizes && !profile.external_data && !profile.probed);
  EXPECT_EQ(profile.runtime, "opencv");
  EXPECT_FALSE(profile.input_types);
  EXPECT_EQ(forms_of(profile, "", "Relu").size(), 0);
  EXPECT_EQ(forms_of(profile, "", "Erf").size(), 1);
  EXPECT_EQ(forms_of(profile, "", "Softmax").size(), 2);
  EXPECT_EQ(forms_of(profile, "ai.onnx.ml", "Scaler").size(), 0);
  EXPECT_EQ(profile.avoid.size(), 6);
}

TEST(ProfileFile, AMistakeNamesItsKey) {
  const std::pair<const char*, const char*> cases[] = {
      {R"("operator": {})", "key 'operator': there is no such key; did you mean 'operators'"},
      {R"("probed": "yes")", "key 'probed': expected true or false"},
      {R"("ir_version": 7.5)", "key 'ir_version': expected a whole number"},
      {R"("name": "a", "name": "b")", "key 'name': the key appears twice"},
      {R"("opsets": {"ai.onnx": [17, 9]})", "key 'opsets.ai.onnx': the range ends before it starts"},
      {R"("opsets": {"ai.onnx": [9, 11, 13]})", "key 'opsets.ai.onnx': expected [first, last]"},
      {R"("opsets": {"ai.onnx": false})", "key 'opsets': the default domain"},
      {R"("input_types": ["flaot"])", "key 'input_types[0]': there is no element type 'flaot'"},
      {R"("operators": {"Rellu": true})",
       "key 'operators.Rellu': there is no operator 'Rellu'; did you mean"},
      {R"("operators": {"Relu": 1})", "key 'operators.Relu': expected true, false, a form"},
      {R"("operators": {"com.microsoft.Gelu": true})", "list 'com.microsoft' in 'opsets'"},
      {R"("operators": {"Relu": [{}, {"rank": 4}]})", "key 'operators.Relu[1].rank': there is no such key"},
      {R"("operators": {"Relu": {"versions": 12}})",
       "key 'operators.Relu.versions': the operator has no such"},
      {R"("operators": {"Conv": {"constant": ["w"]}})",
       "key 'operators.Conv.constant[0]': there is no input 'w'"},
      {R"("operators": {"Conv": {"attributes": {"stride": [1]}}})", "key 'operators.Conv.attributes.stride'"},
      {R"("operators": {"Conv": {"attributes": {"group": 1}}})", "attributes.group': expected a list"},
      {R"("operators": {"Pad": {"values": {"pad": 0}}})",
       "key 'operators.Pad.values.pad': there is no input"},
      {R"j("avoid": [{"pattern": "Neg(a)", "where": {"a": {"sizes": {"last": 1}}}}])j",
       "key 'avoid[0].where.a.sizes.last': expected the number of an axis"},
      {R"("avoid": [{"reason": ""}])", "key 'avoid[0]': the key 'pattern' is missing"},
      {R"("avoid": [{"pattern": "Mul(_, "}])", "key 'avoid[0].pattern': expected an operator"},
      {R"j("avoid": [{"pattern": "Mul(Relu, _)"}])j", "key 'avoid[0].pattern': 'Relu' lacks its inputs"},
      {R"j("avoid": [{"pattern": "Mull(_)"}])j", "key 'avoid[0].pattern': there is no operator 'Mull'"},
      {R"j("avoid": [{"pattern": "Mul(a)", "where": {"b": {}}}])j", "key 'avoid[0].where.b'"},
      {R"j("avoid": [{"pattern": "Relu(a, b)"}])j", "key 'avoid[0].pattern': Relu does not take 2 inputs"},
      {R"j("avoid": [{"pattern": "y=Conv()", "where": {"y": {"attributes": {"grup": [2]}}}}])j",
       "key 'avoid[0].where.y.attributes.grup': there is no attribute 'grup'; did you mean 'group'"},
      {R"("operators": {"Conv": {"attributes": {"group": ["1"]}}})",
       "attributes.group[0]': expected a number"},
      {R"("operators": {"Resize": {"attributes": {"mode": [1]}}})", "attributes.mode[0]': expected a string"},
      {R"("opsets": {"onnx": 13})", "key 'opsets.onnx': there is no such domain"},
      {R"("opsets": {"ai.onx": 13}, "operators": {"*": false})",
       "key 'opsets.ai.onx': nnferry does not know"},
      {"\n\"name\": \"a\",", "a comma stands before the '}' in line 2"},
      {"\n\"probed\": True", "line 2 goes wrong at the end of '\"probed\": T'"},
      {R"("name": [[[[[[[[[[[[[[[[[[[[)", "nested too deeply"},
  };
  for (const auto& [members, message] : cases) {
    const std::string text = members;
    EXPECT_TRUE(fails_with(message, [&] { extended_with(text); })) << members;
  }
  EXPECT_TRUE(fails_with("the key 'format' is missing", [] { parse_profile("{}", {}); }));
  EXPECT_TRUE(fails_with("the key 'opsets' is missing", [] { parse_profile(R"({"format": 1})", {}); }));
  EXPECT_TRUE(fails_with("save it as UTF-8", [] { parse_profile("\xFF\xFE{", {}); }));
  EXPECT_TRUE(fails_with("a key is longer", [] { extended_with('"' + std::string(300, 'k') + "\": 1"); }));
  EXPECT_TRUE(fails_with("larger than 1 MiB", [] { extended_with(std::string(1 << 20, ' ')); }));
  EXPECT_TRUE(fails_with("use a newer nnferry", [] { parse_profile(R"({"format": 2, "new": 1})", {}); }));
}

TEST(Catalog, AFileExtendsAnotherBesideIt) {
  const ScratchFolder folder;
  folder.write("vendor/base.json", profile_text(stored_profile()));
  const std::string path = folder.write("vendor/mine.json", R"({"format": 1, "extends": "base.json"})");
  EXPECT_EQ(find_profile(path).profile->name, "mine");
  EXPECT_EQ(find_profile(path).profile->operators, stored_profile().operators);

  folder.write("vendor/base.json", R"({"format": 1, "extends": "./mine.json"})");
  EXPECT_TRUE(fails_with("extends itself", [&] { find_profile(path); }));
}

TEST(Catalog, ResolvesNames) {
  const std::pair<const char*, const char*> exact[] = {
      {"opencv-4.10", "opencv-4.10"}, {"opencv-4.10.0", "opencv-4.10"},
      {"opencv-5", "opencv-5.1"},     {"OpenCV", "opencv-5.1"},
      {"tract", "tract-0.23"},        {"onnxruntime-1.15", "onnxruntime-1.15"}};
  for (const auto& [name, shipped] : exact) {
    EXPECT_EQ(find_profile(name).profile->name, shipped);
    EXPECT_TRUE(find_profile(name).notes.empty()) << name;
  }
  for (const char* name : {"openvino", "mnn", "ncnn", "rknn", "tensorrt-8.6", "tensorrt-10"})
    EXPECT_TRUE(find_profile(name).profile->name.starts_with(name)) << name;

  const FoundProfile older = find_profile("opencv-4.12");
  EXPECT_EQ(older.profile->name, "opencv-4.10");
  EXPECT_EQ(older.notes.at(0).code, Code::kOlderProfile);
  EXPECT_TRUE(fails_with("no profile as old as 'opencv-4.9'", [] { find_profile("opencv-4.9"); }));
  EXPECT_TRUE(fails_with("did you mean 'opencv'", [] { find_profile("opncv-5"); }));
}

}  // namespace
}  // namespace nnferry::target
