//===- Safetensors.cpp - The file format of tensors -----------------------===//
//
// A file is the byte count of a JSON header as a little-endian 64-bit integer,
// the header, and the data that the header's offsets point into.
//
//===----------------------------------------------------------------------===//

#include "core/io/Safetensors.h"

#include "core/io/Json.h"

#include <algorithm>
#include <bit>
#include <cstring>

using namespace seqpar;
using namespace seqpar::runtime;
using nlohmann::json;

static_assert(std::endian::native == std::endian::little,
              "tensors are read in place");

Result<SafetensorsFile> SafetensorsFile::open(const std::string &path) {
  SEQPAR_LET(mapped, MappedFile::open(path));
  return parse(path, mapped);
}

Result<SafetensorsFile> SafetensorsFile::parse(const std::string &path,
                                               MappedFile file) {
  SafetensorsFile result;
  result.path = path;
  result.file = std::move(file);
  SEQPAR_TRY(result.readHeader().within("'", path,
                                        "' is not a valid safetensors file"));
  return result;
}

/// Returns the bytes of `data` that the header entry `entry` describes.
static Result<std::string_view> locate(const json &entry, const Shape &sizes,
                                       std::string_view data) {
  SEQPAR_LET(offsets, readIntegers(entry.at("data_offsets")));
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0])
    return failure("[", join(offsets), "] is not a range of bytes");
  if (offsets[1] > std::ssize(data))
    return failure("it ends at byte ", offsets[1], " of ", data.size(),
                   "; the file may be cut short");
  int64_t bytes = offsets[1] - offsets[0];
  Result<DType> dtype = parseDType(entry.at("dtype").get<std::string>());
  if (!dtype.failed() && countBytes(sizes, getByteWidth(*dtype)) != bytes)
    return failure("its ", bytes, " bytes do not fit the shape [", join(sizes),
                   "] in ", getName(*dtype));
  return data.substr(offsets[0], bytes);
}

static Status explainHugeHeader(std::string_view file, uint64_t headerBytes) {
  if (file.starts_with("PK\3\4"))
    return failure("it is a zip file, as torch.save writes; convert it");
  if (file.starts_with("<!") || file.starts_with("<html"))
    return failure("it is a web page; download the file itself");
  return failure("its header claims ", headerBytes, " bytes; the limit is ",
                 maxJsonBytes);
}

Status SafetensorsFile::readHeader() {
  std::string_view bytes = file.getBytes();
  uint64_t headerBytes = 0;
  if (bytes.size() < sizeof headerBytes)
    return failure("it has only ", bytes.size(), " bytes");
  std::memcpy(&headerBytes, bytes.data(), sizeof headerBytes);
  bytes.remove_prefix(sizeof headerBytes);
  if (headerBytes > maxJsonBytes)
    return explainHugeHeader(file.getBytes(), headerBytes);
  if (headerBytes > bytes.size())
    return failure("its header of ", headerBytes, " bytes is cut short");

  std::string_view data = bytes.substr(headerBytes);
  SEQPAR_TRY(readJson(bytes.substr(0, headerBytes), [&](const json &header) {
    for (const auto &[name, entry] : header.get_ref<const json::object_t &>()) {
      if (name == "__metadata__")
        continue;
      for (const char *field : {"dtype", "shape", "data_offsets"})
        if (!entry.contains(field))
          return failure("tensor '", name, "' has no '", field, "'");
      if (const json &dtype = entry.at("dtype");
          !dtype.is_string() ||
          dtype.get_ref<const std::string &>().size() > maxNameBytes)
        return failure("the dtype of tensor '", name, "' is not a name");
      Result<Shape> sizes = readIntegers(entry.at("shape"));
      SEQPAR_TRY(sizes.status().within("tensor '", name, "'"));
      Result<std::string_view> located = locate(entry, *sizes, data);
      SEQPAR_TRY(located.status().within("tensor '", name, "'"));
      records[name] = {entry.at("dtype"), *sizes, *located, {}};
    }
    return success();
  }));

  std::vector<std::tuple<const char *, const char *, std::string_view>> ranges;
  for (const auto &[name, record] : records)
    if (!record.bytes.empty())
      ranges.emplace_back(record.bytes.begin(), record.bytes.end(), name);
  std::ranges::sort(ranges);
  for (size_t i = 1; i < ranges.size(); ++i)
    if (std::get<0>(ranges[i]) < std::get<1>(ranges[i - 1]))
      return failure("the tensors '", std::get<2>(ranges[i - 1]), "' and '",
                     std::get<2>(ranges[i]), "' overlap");
  return success();
}

std::vector<std::string> SafetensorsFile::getNames() const {
  std::vector<std::string> names;
  names.reserve(records.size());
  for (const auto &[name, record] : records)
    names.push_back(name);
  return names;
}

Result<Tensor> SafetensorsFile::get(const std::string &name) {
  auto found = records.find(name);
  if (found == records.end())
    return failure("'", path, "' has no tensor '", name, "'");
  Record &record = found->second;
  Result<DType> dtype = parseDType(record.dtype);
  SEQPAR_TRY(dtype.status().within("tensor '", name, "' in '", path, "'"));

  if (*dtype == DType::Bool &&
      !areTruthValues(std::as_bytes(std::span(record.bytes))))
    return failure("tensor '", name, "' in '", path,
                   "' is BOOL, but holds a byte other than 0 and 1");

  void *data = const_cast<char *>(record.bytes.data());
  if (reinterpret_cast<uintptr_t>(data) % getByteWidth(*dtype) != 0) {
    if (record.alignedCopy.empty()) {
      record.alignedCopy.resize(record.bytes.size() / sizeof(int64_t) + 1);
      std::memcpy(record.alignedCopy.data(), data, record.bytes.size());
    }
    data = record.alignedCopy.data();
  }
  return Tensor::contiguous(data, *dtype, record.sizes);
}

Result<Tensor> SafetensorsFile::get(const std::string &name,
                                    const TensorType &type) {
  SEQPAR_LET(tensor, get(name));
  if (Status fit = type.check(tensor); fit.failed())
    return failure("tensor '", name, "' in '", path, "' ", fit.message());
  return std::move(tensor);
}

Status runtime::writeSafetensors(const std::string &path,
                                 std::vector<NamedTensor> tensors) {
  // The format allows no gaps, so only this order aligns every tensor.
  std::ranges::sort(tensors, std::greater(), [](const NamedTensor &it) {
    return getByteWidth(it.tensor.dtype);
  });

  json header = json::object();
  std::vector<std::string_view> data;
  int64_t offset = 0;
  for (const auto &[name, tensor] : tensors) {
    int64_t bytes = tensor.getNumBytes();
    header[name] = {{"dtype", getName(tensor.dtype)},
                    {"shape", tensor.sizes},
                    {"data_offsets", {offset, offset + bytes}}};
    data.emplace_back(reinterpret_cast<const char *>(tensor.data), bytes);
    offset += bytes;
  }
  std::string text = header.dump();
  text.append(-text.size() % sizeof(int64_t), ' ');

  uint64_t headerBytes = text.size();
  data.insert(
      data.begin(),
      {{reinterpret_cast<const char *>(&headerBytes), sizeof(uint64_t)}, text});
  return writeFile(path, data);
}
