#include "os/registry.hpp"

#include <windows.h>
// windows.h comes first.
#include <cfgmgr32.h>
#include <regstr.h>
#include <setupapi.h>

#include <algorithm>
#include <cstring>

#include "base/pattern.hpp"
#include "model/pci.hpp"
#include "os/api_windows.hpp"

namespace gpudoctor::windows {
namespace {

// Room for any value that is read here, and for the longest name that a value can have.
constexpr DWORD value_letters = 16384;

Strings decoded(DWORD type, const std::wstring& data, DWORD bytes) {
  // Some display drivers store their memory's size as plain bytes.
  if (type == REG_DWORD || type == REG_QWORD || (type == REG_BINARY && (bytes == 4 || bytes == 8))) {
    std::uint64_t number = 0;
    std::memcpy(&number, data.data(), std::min<std::size_t>(bytes, sizeof number));
    return {cat(number)};
  }
  if (type != REG_SZ && type != REG_EXPAND_SZ && type != REG_MULTI_SZ) return {};
  std::wstring text = data.substr(0, bytes / sizeof(wchar_t));
  if (type == REG_EXPAND_SZ) {
    text = text_from([&](wchar_t* into, DWORD size) {
             return ::ExpandEnvironmentStringsW(text.c_str(), into, size);
           }).value_or(text);
  }
  Strings texts = split(narrow(text), '\0');
  std::erase(texts, "");
  return texts;
}

class DeviceReader {
 public:
  DeviceReader(HDEVINFO devices, SP_DEVINFO_DATA device) : devices_(devices), device_(device) {}

  Strings texts(DWORD property) {
    DWORD type = 0;
    DWORD bytes = 0;
    const bool read = ::SetupDiGetDeviceRegistryPropertyW(devices_, &device_, property, &type,
                                                          reinterpret_cast<BYTE*>(data_.data()), value_letters, &bytes);
    return read ? decoded(type, data_, bytes) : Strings{};
  }

  std::string text(DWORD property) { return join(texts(property), " "); }

  std::string driver_key() {
    const std::string driver = text(SPDRP_DRIVER);
    return driver.empty() ? driver : R"(SYSTEM\CurrentControlSet\Control\Class\)" + driver;
  }

  std::optional<std::string> address() {
    const auto bus = parse_int(text(SPDRP_BUSNUMBER));
    const auto slot = parse_int(text(SPDRP_ADDRESS));
    if (bus && slot) return pci_address(*bus >> 8, *bus & 0xff, *slot >> 16, *slot & 7);
    // "PCI bus 1, device 0, function 0", in the user's language.
    static const Pattern numbers(R"((\d{1,3})\D+(\d{1,2})\D+(\d)\D*$)");
    const auto found = numbers.search(text(SPDRP_LOCATION_INFORMATION));
    if (!found) return std::nullopt;
    return pci_address(0, *parse_int(found->at(1)), *parse_int(found->at(2)), *parse_int(found->at(3)));
  }

  int problem_code() {
    ULONG status = 0;
    ULONG problem = 0;
    const bool known = ::CM_Get_DevNode_Status(&status, &problem, device_.DevInst, 0) == CR_SUCCESS;
    if (known && (status & DN_HAS_PROBLEM) != 0) return static_cast<int>(problem);
    if (known && (status & DN_STARTED) != 0) return 0;
    return (parse_int(text(SPDRP_CONFIGFLAGS)).value_or(0) & CONFIGFLAG_DISABLED) != 0 ? CM_PROB_DISABLED : 0;
  }

 private:
  HDEVINFO devices_;
  SP_DEVINFO_DATA device_;
  std::wstring data_ = std::wstring(value_letters, L'\0');
};

template <class Visit>
bool for_each_device(const wchar_t* bus, Visit visit) {
  const HDEVINFO devices = ::SetupDiGetClassDevsW(nullptr, bus, nullptr, DIGCF_ALLCLASSES | DIGCF_PRESENT);
  if (devices == INVALID_HANDLE_VALUE) return false;
  SP_DEVINFO_DATA entry{.cbSize = sizeof entry};
  for (DWORD index = 0; ::SetupDiEnumDeviceInfo(devices, index, &entry); ++index) {
    DeviceReader reader(devices, entry);
    visit(reader);
  }
  ::SetupDiDestroyDeviceInfoList(devices);
  return true;
}

}  // namespace

Fact<RegistryValues> read_registry(const std::string& key) {
  const std::string source = "HKLM\\" + key;
  HKEY opened = nullptr;
  if (const LONG error = ::RegOpenKeyExW(HKEY_LOCAL_MACHINE, widen(key).c_str(), 0, KEY_QUERY_VALUE, &opened)) {
    ::SetLastError(error);
    return absent_from_last_error(source);
  }
  RegistryValues values;
  std::wstring name(value_letters, L'\0');
  std::wstring data(value_letters, L'\0');
  for (DWORD index = 0;; ++index) {
    DWORD letters = value_letters;
    DWORD bytes = value_letters * sizeof(wchar_t);
    DWORD type = 0;
    const LONG error = ::RegEnumValueW(opened, index, name.data(), &letters, nullptr, &type,
                                       reinterpret_cast<BYTE*>(data.data()), &bytes);
    if (error == ERROR_MORE_DATA) continue;
    if (error != ERROR_SUCCESS) break;
    values[narrow(name.substr(0, letters))] = decoded(type, data, bytes);
  }
  ::RegCloseKey(opened);
  return {std::move(values), source};
}

// By the bus and not by the Display class: a card with no driver belongs to no class.
Fact<std::vector<PnpDevice>> display_controllers() {
  const std::string source = "Device Manager";
  std::vector<PnpDevice> found;
  const bool listed = for_each_device(L"PCI", [&found](DeviceReader& reader) {
    Strings ids = reader.texts(SPDRP_HARDWAREID);
    append(ids, reader.texts(SPDRP_COMPATIBLEIDS));
    if (!contains(lower(join(ids, " ")), "cc_03")) return;
    found.push_back({.ids = std::move(ids),
                     .name = reader.text(SPDRP_DEVICEDESC),
                     .service = reader.text(SPDRP_SERVICE),
                     .driver_key = reader.driver_key(),
                     .pci_address = reader.address(),
                     .problem_code = reader.problem_code()});
  });
  if (!listed) return absent(Absence::failed, source, error_text());
  return {std::move(found), source};
}

std::vector<Fact<RegistryValues>> software_components() {
  std::vector<Fact<RegistryValues>> found;
  for_each_device(L"SWD", [&found](DeviceReader& reader) {
    if (lower(reader.text(SPDRP_CLASS)) != "softwarecomponent" || reader.problem_code() != 0) return;
    if (const std::string key = reader.driver_key(); !key.empty()) found.push_back(read_registry(key));
  });
  return found;
}

}  // namespace gpudoctor::windows
