//===- Memory.cpp - Device memory that the host cannot touch --------------===//

#include "Machine.h"

#include <cstring>
#include <map>
#include <sys/mman.h>

using namespace doubles;

static constexpr size_t pageBytes = 4096;

namespace {
struct Allocation {
  void protect(bool isOpen) const {
    mprotect(pages, pagesBytes, isOpen ? PROT_READ | PROT_WRITE : PROT_NONE);
  }

  Space space;
  size_t bytes;
  char *pages;
  size_t pagesBytes;
  /// Device memory exists from the time when its stream gets to the allocation.
  bool exists = false;
  bool isReleased = false;
};

struct Heap {
  std::map<const char *, Allocation> allocations;
  bool isOpen = false;
};
} // namespace

static Heap &getHeap() {
  static auto *heap = new Heap();
  return *heap;
}

static void setOpen(bool isOpen) {
  if (std::exchange(getHeap().isOpen, isOpen) != isOpen)
    for (const auto &[data, allocation] : getHeap().allocations)
      if (allocation.exists)
        allocation.protect(isOpen);
}

void doubles::openDeviceMemory() { setOpen(true); }
void doubles::closeDeviceMemory() { setOpen(false); }

void *doubles::allocate(Space space, size_t bytes, cudaStream_t stream) {
  constexpr size_t capacity = size_t{80} << 30;
  if (bytes > capacity)
    return nullptr;
  // It ends as near to the guard page as the alignment of CUDA allows.
  size_t aligned = (bytes + 255) / 256 * 256;
  size_t pagesBytes = (aligned + pageBytes - 1) / pageBytes * pageBytes;
  void *mapping = mmap(nullptr, pagesBytes + pageBytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED)
    return nullptr;
  auto *pages = static_cast<char *>(mapping);
  char *data = pages + pagesBytes - aligned;
  Allocation &allocation =
      getHeap().allocations[data] = {space, bytes, pages, pagesBytes};
  auto bringIntoBeing = [&allocation, data] {
    constexpr size_t mostPoisoned = 64 << 20;
    allocation.protect(true);
    std::memset(data, 0xff, std::min(allocation.bytes, mostPoisoned));
    allocation.exists = allocation.space == Space::Device;
  };
  if (space == Space::Device)
    enqueueTask(stream, bringIntoBeing);
  else
    bringIntoBeing();
  return data;
}

void doubles::release(void *data, cudaStream_t stream) {
  auto found = getHeap().allocations.find(static_cast<char *>(data));
  require(found != getHeap().allocations.end() && !found->second.isReleased &&
              found->second.space == Space::Device,
          "memory was freed twice, or in the wrong way");
  found->second.isReleased = true;
  auto unmap = [found] {
    const Allocation &allocation = found->second;
    require(allocation.exists,
            "memory was freed before it was allocated, in stream order");
    // The addresses stay reserved, so that a late access faults.
    allocation.protect(false);
    madvise(allocation.pages, allocation.pagesBytes, MADV_DONTNEED);
    getHeap().allocations.erase(found);
  };
  enqueueTask(stream, unmap);
}

Space doubles::locate(const void *data, size_t bytes) {
  const auto *first = static_cast<const char *>(data);
  auto after = getHeap().allocations.upper_bound(first);
  if (after == getHeap().allocations.begin())
    return Space::Pageable;
  const auto &[start, allocation] = *std::prev(after);
  if (first >= allocation.pages + allocation.pagesBytes + pageBytes)
    return Space::Pageable;
  require(!allocation.isReleased && first + bytes <= start + allocation.bytes,
          "a range is freed, or leaves its allocation");
  return allocation.space;
}
