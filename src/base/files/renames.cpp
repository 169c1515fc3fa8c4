#include "base/files/renames.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <random>
#include <span>

#include "base/error.h"
#include "base/process/signal_hold.h"
#include "base/text.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

// Puts the renames so far on the disk before any later one. Not every file system can.
void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

class Journal {
 public:
  // `shown` is the path that the user knows.
  void rename(const Rename& step, const std::string& shown) {
    done_.push_back(step);
    if (std::rename(step.from.c_str(), step.to.c_str()) == 0) return;
    const char* reason = std::strerror(errno);
    done_.pop_back();
    fail("cannot write {}: {}", quote(shown), reason);
  }

  // Keeps the old file under a second name, for `undo`.
  void replace(const Rename& step, const std::string& backup) {
    std::error_code error;
    if (linkat(AT_FDCWD, step.to.c_str(), AT_FDCWD, backup.c_str(), 0) != 0)
      fs::copy_file(step.to, backup, error);  // FAT has no hard links
    if (error) {
      unlink(backup.c_str());
      fail("cannot write {}: {}", quote(step.to), error.message());
    }
    done_.push_back({step.to, backup});
    rename(step, step.to);
    done_.pop_back();
  }

  // Stops at a failure, since going on would mix old files with new ones.
  bool undo() {
    for (; !done_.empty(); done_.pop_back()) {
      if (std::rename(done_.back().to.c_str(), done_.back().from.c_str()) != 0) return false;
      unlink(done_.back().to.c_str());  // a rename between two names of one file does nothing
    }
    return true;
  }

 private:
  std::vector<Rename> done_;
};

std::string in_folder(const fs::path& folder, const fs::path& path) { return folder / path.filename(); }

void remove_set_aside(const fs::path& aside, const std::vector<std::string>& old_paths) {
  for (const std::string& path : old_paths) {
    // NFS keeps a removed file in its folder for as long as it is mapped, so it leaves that folder first.
    const std::string old = in_folder(aside, path);
    const std::string outside = aside.string() + ".tmp";
    unlink(std::rename(old.c_str(), outside.c_str()) == 0 ? outside.c_str() : old.c_str());
  }
  rmdir(aside.c_str());
}

// Replaces several files at one instant. Each name becomes a link that leads through the link `current`,
// which one rename turns from the old files to the new ones. Then the new files take the names.
class LinkSwitch {
 public:
  LinkSwitch(const std::vector<Rename>& renames, const fs::path& folder)
      : renames_(renames),
        folder_(folder),
        aside_(folder / fmt::format("nnferry-new-{:08x}", std::random_device{}())),
        links_(aside_ / ".nnferry-links") {}

  // False, with nothing changed, if the file system has no links.
  bool prepare() const {
    try {
      fs::create_directories(links_ / "new");
      fs::create_directory(links_ / "names");
      fs::create_directory(links_ / "old");
      fs::create_directory_symlink("old", links_ / "current");
      fs::create_directory_symlink("new", links_ / "next");
      const fs::path current = aside_.filename() / links_.filename() / "current";
      for (const Rename& step : renames_) {
        // A file will be set aside. A link would no longer lead to its target from there.
        const fs::path old = fs::is_symlink(step.to) ? "../../.." / fs::read_symlink(step.to)
                                                     : "../.." / fs::path(step.to).filename();
        fs::create_symlink(old, in_folder(links_ / "old", step.to));
        fs::create_hard_link(step.from, in_folder(links_ / "new", step.to));
        fs::create_symlink(in_folder(current, step.to), in_folder(links_ / "names", step.to));
      }
    } catch (const fs::filesystem_error&) {
      remove_links();
      rmdir(aside_.c_str());
      return false;
    }
    for (const fs::path& made : {links_ / "new", links_ / "old", links_, aside_, folder_}) sync_folder(made);
    return true;
  }

  void switch_from(const std::vector<std::string>& old_paths) const {
    Journal journal;
    try {
      for (const std::string& path : old_paths)
        journal.replace({in_folder(links_ / "names", path), path}, in_folder(aside_, path));
      sync_folder(folder_);
      journal.rename({links_ / "next", links_ / "current"}, old_paths[0]);
      sync_folder(links_);
      for (const Rename& step : renames_) journal.rename(step, step.to);
    } catch (const std::exception& error) {
      require(journal.undo(), "{}; the old files are in {}", error.what(), quote(aside_.string()));
      remove_links();
      rmdir(aside_.c_str());
      throw;
    }
    sync_folder(folder_);
    remove_links();
    remove_set_aside(aside_, old_paths);
  }

 private:
  void remove_links() const {
    std::error_code ignored;
    fs::remove_all(links_, ignored);
  }

  const std::vector<Rename>& renames_;
  fs::path folder_;
  fs::path aside_;
  fs::path links_;
};

bool replaces_regular_file(const Rename& step) {
  std::error_code missing;
  return fs::is_regular_file(step.to, missing);
}

}  // namespace

void rename_together(const std::vector<Rename>& renames, const std::vector<std::string>& old_paths,
                     const std::vector<Rename>& stand_in) {
  const SignalHold hold;
  const fs::path folder = fs::path(old_paths.empty() ? "" : old_paths[0]).replace_filename(".");
  if (stand_in.empty() && renames.size() > 1 && renames.size() == old_paths.size() &&
      std::ranges::all_of(renames, replaces_regular_file)) {
    const LinkSwitch links(renames, folder);
    if (links.prepare()) return links.switch_from(old_paths);
  }

  // A single file is replaced by the last rename, which never needs undoing, so it needs no backup.
  const bool sets_aside =
      !old_paths.empty() && (old_paths.size() > 1 || renames.empty() || old_paths[0] != renames[0].to);
  const fs::path aside = folder / fmt::format("nnferry-old-{:08x}", std::random_device{}());
  if (sets_aside && mkdir(aside.c_str(), 0700) != 0) {
    const char* reason = std::strerror(errno);
    fail("cannot write {}: {}", quote(old_paths[0]), reason);
  }

  Journal journal;
  try {
    if (!stand_in.empty()) {
      for (const Rename& step : std::span(stand_in).subspan(1)) journal.rename(step, old_paths[0]);
      sync_folder(folder);
      journal.replace(stand_in[0], in_folder(aside, old_paths[0]));
      sync_folder(folder);
    }
    if (sets_aside) {
      for (const std::string& path : std::span(old_paths).subspan(stand_in.empty() ? 0 : 1))
        journal.rename({path, in_folder(aside, path)}, path);
      sync_folder(folder);
    }
    for (auto step = renames.rbegin(); step != renames.rend(); ++step) journal.rename(*step, step->to);
  } catch (const std::exception& error) {
    const bool is_undone = journal.undo();
    if (!sets_aside) throw;
    require(is_undone, "{}; the old files are in {}", error.what(), quote(aside.string()));
    rmdir(aside.c_str());
    throw;
  }
  if (!sets_aside) return;

  sync_folder(folder);
  for (size_t i = 1; i < stand_in.size(); ++i) unlink(stand_in[i].to.c_str());
  remove_set_aside(aside, old_paths);
}

}  // namespace nnferry
