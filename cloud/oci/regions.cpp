#include "cloud/oci/regions.h"

#include <span>

#include "support/text.h"

namespace plimsoll::oci {
namespace {

// Each realm's domain, and its regions as key=name.
constexpr std::pair<std::string_view, std::string_view> kRealms[] = {
    {"oraclecloud.com",
     "phx=us-phoenix-1 iad=us-ashburn-1 sjc=us-sanjose-1 ord=us-chicago-1 aga=us-saltlake-2 yul=ca-montreal-1 "
     "yyz=ca-toronto-1 qro=mx-queretaro-1 mty=mx-monterrey-1 gru=sa-saopaulo-1 vcp=sa-vinhedo-1 scl=sa-santiago-1 "
     "vap=sa-valparaiso-1 bog=sa-bogota-1 lhr=uk-london-1 cwl=uk-cardiff-1 fra=eu-frankfurt-1 ams=eu-amsterdam-1 "
     "zrh=eu-zurich-1 mrs=eu-marseille-1 cdg=eu-paris-1 lin=eu-milan-1 arn=eu-stockholm-1 mad=eu-madrid-1 "
     "mtz=il-jerusalem-1 jed=me-jeddah-1 ruh=me-riyadh-1 dxb=me-dubai-1 auh=me-abudhabi-1 jnb=af-johannesburg-1 "
     "nrt=ap-tokyo-1 kix=ap-osaka-1 icn=ap-seoul-1 yny=ap-chuncheon-1 bom=ap-mumbai-1 hyd=ap-hyderabad-1 "
     "sin=ap-singapore-1 xsp=ap-singapore-2 syd=ap-sydney-1 mel=ap-melbourne-1"},
    {"oraclegovcloud.com",
     "lfi=us-langley-1 luf=us-luke-1 ric=us-gov-ashburn-1 pia=us-gov-chicago-1 tus=us-gov-phoenix-1"},
    {"oraclegovcloud.uk", "ltn=uk-gov-london-1 brs=uk-gov-cardiff-1"},
    {"oraclecloud.eu", "vll=eu-madrid-2 str=eu-frankfurt-2"},
    {"oraclecloud8.com", "nja=ap-chiyoda-1 ukb=ap-ibaraki-1"},
    {"oraclecloud9.com", "mct=me-dcc-muscat-1"},
    {"oraclecloud10.com", "wga=ap-dcc-canberra-1"},
    {"oraclecloud14.com",
     "bgy=eu-dcc-milan-1 mxp=eu-dcc-milan-2 ork=eu-dcc-dublin-1 snn=eu-dcc-dublin-2 dus=eu-dcc-rating-1 "
     "dtm=eu-dcc-rating-2"},
    {"oraclecloud15.com", "dac=ap-dcc-gazipur-1"},
    {"oraclecloud20.com", "beg=eu-jovanovac-1"},
    {"oraclecloud21.com", "doh=me-dcc-doha-1"},
    {"oraclecloud23.com", "ebb=us-somerset-1 ebl=us-thames-1"},
    {"oraclecloud24.com", "avz=eu-dcc-zurich-1 avf=eu-crissier-1"},
    {"oraclecloud26.com", "ahu=me-abudhabi-3 rba=me-alain-1"},
    {"oraclecloud29.com", "rkt=me-abudhabi-2 shj=me-abudhabi-4"},
    {"oraclecloud35.com", "dtz=ap-seoul-2 dln=ap-suwon-1 bno=ap-chuncheon-2"},
};

}  // namespace

std::optional<Region> Region::known(std::string_view name) {
  const std::string wanted = to_lower(name);
  if (cut(wanted, '.').found) return Region{wanted};
  for (const auto& [domain, regions] : kRealms) {
    for (const std::string_view entry : split(regions, ' ')) {
      const Cut region = cut(entry, '=');
      if (wanted == region.before || wanted == region.after)
        return Region{std::string(region.after), std::string(domain)};
    }
  }
  return std::nullopt;
}

std::optional<Region> Region::described(std::string_view name, const Json& metadata) {
  for (const Json& entry : metadata.is_array() ? std::span(metadata.items()) : std::span(&metadata, 1)) {
    Region region{to_lower(entry["regionIdentifier"].text()), to_lower(entry["realmDomainComponent"].text())};
    const bool is_it = to_lower(name) == region.name || to_lower(name) == to_lower(entry["regionKey"].text());
    if (is_it && !region.name.empty() && !region.domain.empty()) return region;
  }
  return std::nullopt;
}

std::string Region::host_of(std::string_view service) const {
  if (domain.empty()) return fmt::format("{}.{}", service, name);
  return fmt::format("{}.{}.{}{}", service, name, service == "containerengine" ? "oci." : "", domain);
}

}  // namespace plimsoll::oci
