#include <gtest/gtest.h>

#include <filesystem>

#include "base/files/atomic_file.h"
#include "base/files/mapped_file.h"
#include "base/text.h"
#include "support/errors.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder_); }
  void TearDown() override { fs::remove_all(folder_); }

  fs::path folder_ = fs::path(testing::TempDir()) / ("nnferry-files-" + std::to_string(getpid()));
  std::string path_ = folder_ / "model";
};

TEST_F(Files, AnAbandonedWriteLeavesTheOldFileAndNothingElse) {
  write_file(path_, "old");
  AtomicFile(path_).write("new");
  EXPECT_EQ(map_file(path_).view, "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
}

TEST_F(Files, AMappedFileMayBeReplaced) {
  write_file(path_, "weights");
  const Bytes mapped = map_file(path_);
  write_file(path_, mapped.view.substr(0, 3));
  EXPECT_EQ(mapped.view, "weights");
  EXPECT_EQ(map_file(path_).view, "wei");
}

TEST_F(Files, APrivateFileStaysPrivate) {
  write_file(path_, "old");
  fs::permissions(path_, fs::perms::owner_read | fs::perms::owner_write);
  write_file(path_, "new");
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Files, FailuresNameTheirCause) {
  EXPECT_TRUE(fails_with("No such file", [&] { map_file(path_); }));
  EXPECT_TRUE(fails_with("Is a directory", [&] { map_file(folder_); }));
  EXPECT_TRUE(fails_with("No such file", [&] { write_file(path_ + "/inner", ""); }));
}

TEST(Text, UnprintableCharactersAreEscaped) {
  EXPECT_EQ(printable("a\x1b[2J\n\xff"), R"(a\x1b[2J\x0a\xff)");
  EXPECT_EQ(printable("größe/層"), "größe/層");
}

}  // namespace
}  // namespace nnferry
