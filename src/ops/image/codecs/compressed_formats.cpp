// The image formats that are decoded by third-party libraries. The build defines NNFERRY_HAS_<codec> for each
// library that it found.
#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <memory>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "base/error.h"
#include "ops/image/codecs/image.h"

#ifdef NNFERRY_HAS_JPEG
#include <jpeglib.h>
// After jpeglib.h, which it needs.
#include <jerror.h>
#endif
#ifdef NNFERRY_HAS_JPEG2000
#include <openjpeg.h>
#endif
#ifdef NNFERRY_HAS_PNG
#include <png.h>
#endif
#ifdef NNFERRY_HAS_TIFF
#include <tiffio.h>
#endif
#ifdef NNFERRY_HAS_WEBP
#include <webp/decode.h>
#endif

namespace nnferry {
namespace {

[[noreturn, maybe_unused]] void missing_codec(std::string_view format, std::string_view library) {
  unsupported("this build cannot decode {} images; install {} and build nnferry again", format, library);
}

template <class T, class Release>
std::unique_ptr<T, Release> owned(T* pointer, Release release) {
  return {pointer, release};
}

// A file in memory, behind a library's callbacks.
struct Stream {
  static Stream& at(void* pointer) { return *static_cast<Stream*>(pointer); }

  size_t read(void* target, size_t count) {
    const size_t done = position < file.size() ? file.copy(static_cast<char*>(target), count, position) : 0;
    position += done;
    return done;
  }

  std::string_view file;
  size_t position = 0;
};

}  // namespace

// libjpeg and libpng report errors with longjmp, which skips destructors. The functions that call setjmp must
// therefore own no resources.
#ifdef NNFERRY_HAS_JPEG
static bool read_jpeg(jpeg_decompress_struct& jpeg, std::jmp_buf& on_error, std::string_view file,
                      Image& image) {
  jpeg.client_data = &on_error;
  jpeg.err->error_exit = [](j_common_ptr self) {
    std::longjmp(*static_cast<std::jmp_buf*>(self->client_data), 1);
  };
  jpeg.err->emit_message = [](j_common_ptr self, int) {
    if (self->err->msg_code == JWRN_JPEG_EOF) self->err->error_exit(self);
  };
  if (setjmp(on_error) != 0) return false;
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_read_header(&jpeg, TRUE);
  if (jpeg.num_components == 4) unsupported("a CMYK JPEG image cannot be decoded; store it as RGB");
  image = Image(jpeg.image_height, jpeg.image_width);
  // libjpeg keeps all coefficients of a progressive file in memory.
  if (jpeg_has_multiple_scans(&jpeg) != FALSE)
    require_memory(times(image.height, image.width, 3 + jpeg.num_components * sizeof(JCOEF)));
  jpeg.out_color_space = JCS_RGB;
  jpeg_start_decompress(&jpeg);
  while (jpeg.output_scanline < image.height) {
    JSAMPROW row = image.pixel(jpeg.output_scanline);
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  return true;
}

Decoded decode_jpeg(std::string_view file) {
  jpeg_error_mgr errors;
  jpeg_decompress_struct jpeg = {};
  jpeg.err = jpeg_std_error(&errors);
  const auto release = owned(&jpeg, jpeg_destroy_decompress);
  std::jmp_buf on_error;
  Image image;
  return read_jpeg(jpeg, on_error, file, image) ? Decoded(std::move(image)) : std::nullopt;
}
#else
Decoded decode_jpeg(std::string_view) { missing_codec("JPEG", "libjpeg"); }
#endif

#ifdef NNFERRY_HAS_PNG
// libpng's simplified API is not used because it applies gamma correction, which other decoders do not.
static bool read_png(png_struct* png, png_info* info, Image& image) {
  if (setjmp(png_jmpbuf(png)) != 0) return false;
  png_read_info(png, info);
  image = Image(png_get_image_height(png, info), png_get_image_width(png, info));
  png_set_expand(png);
  png_set_strip_16(png);
  png_set_strip_alpha(png);
  png_set_gray_to_rgb(png);
  for (int passes = png_set_interlace_handling(png); passes > 0; --passes) {
    for (int64_t row = 0; row < image.height; ++row) png_read_row(png, image.pixel(row), nullptr);
  }
  return true;
}

Decoded decode_png(std::string_view file) {
  png_struct* png = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr, [](png_struct* self, const char*) { png_longjmp(self, 1); },
      [](png_struct*, const char*) {});
  png_info* info = png_create_info_struct(png);
  const auto release = owned(png, [&](png_struct* self) { png_destroy_read_struct(&self, &info, nullptr); });
  require(info != nullptr, "libpng cannot start");
  Stream stream = {file};
  png_set_read_fn(png, &stream, [](png_struct* self, png_byte* target, size_t count) {
    if (Stream::at(png_get_io_ptr(self)).read(target, count) < count) png_error(self, "cut short");
  });
  Image image;
  return read_png(png, info, image) ? Decoded(std::move(image)) : std::nullopt;
}
#else
Decoded decode_png(std::string_view) { missing_codec("PNG", "libpng"); }
#endif

#ifdef NNFERRY_HAS_WEBP
Decoded decode_webp(std::string_view file) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(file.data());
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(bytes, file.size(), &features) != VP8_STATUS_OK) return std::nullopt;
  if (features.has_animation != 0) unsupported("an animated WebP image cannot be decoded; store one frame");
  Image image(features.height, features.width);
  if (WebPDecodeRGBInto(bytes, file.size(), image.pixel(0), image.rgb.size(), features.width * 3) ==
      nullptr) {
    return std::nullopt;
  }
  return image;
}
#else
Decoded decode_webp(std::string_view) { missing_codec("WebP", "libwebp"); }
#endif

#ifdef NNFERRY_HAS_TIFF
static TIFF* open_tiff(Stream& stream) {
  const auto options = owned(TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  const auto silence = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), silence, nullptr);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), silence, nullptr);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), Image::kMaxPixels * 8);
  const auto read = [](void* self, void* target, tmsize_t count) -> tmsize_t {
    return Stream::at(self).read(target, count);
  };
  const auto write = [](void*, void*, tmsize_t) -> tmsize_t { return 0; };
  const auto seek = [](void* self, toff_t offset, int origin) -> toff_t {
    Stream& source = Stream::at(self);
    if (origin != SEEK_SET) offset += origin == SEEK_CUR ? source.position : source.file.size();
    return source.position = offset;
  };
  const auto close = [](void*) { return 0; };
  const auto size = [](void* self) -> toff_t { return Stream::at(self).file.size(); };
  return TIFFClientOpenExt("image", "rm", &stream, read, write, seek, close, size, nullptr, nullptr,
                           options.get());
}

Decoded decode_tiff(std::string_view file) {
  Stream stream = {file};
  const auto tiff = owned(open_tiff(stream), TIFFClose);
  if (tiff == nullptr) return std::nullopt;
  char reason[1024];
  if (TIFFRGBAImageOK(tiff.get(), reason) == 0) unsupported("this TIFF image cannot be decoded: {}", reason);
  uint32_t width = 0;
  uint32_t height = 0;
  TIFFGetField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
  TIFFGetField(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
  // libtiff premultiplies the colors by alpha unless the file says that they already are, so pretend that
  // they are.
  uint16_t extra_count = 0;
  uint16_t* extras = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
  const uint16_t multiplied = EXTRASAMPLE_ASSOCALPHA;
  if (extra_count == 1) TIFFSetField(tiff.get(), TIFFTAG_EXTRASAMPLES, 1, &multiplied);

  Image image(height, width);
  require_memory(times(height, width, 3 + sizeof(uint32_t)));
  std::vector<uint32_t> colors(image.height * image.width);
  // libtiff can mirror a picture but not turn it, so it is asked for the order in which the file has it.
  uint16_t orientation = ORIENTATION_TOPLEFT;
  TIFFGetField(tiff.get(), TIFFTAG_ORIENTATION, &orientation);
  if (TIFFReadRGBAImageOriented(tiff.get(), width, height, colors.data(), orientation, 1) == 0)
    return std::nullopt;
  for (size_t i = 0; i < image.rgb.size(); ++i) image.rgb[i] = colors[i / 3] >> (i % 3 * 8);
  return reoriented(std::move(image), orientation);
}
#else
Decoded decode_tiff(std::string_view) { missing_codec("TIFF", "libtiff"); }
#endif

#ifdef NNFERRY_HAS_JPEG2000
static opj_stream_t* open_jpeg2000(Stream& source) {
  opj_stream_t* stream = opj_stream_default_create(OPJ_TRUE);
  opj_stream_set_user_data(stream, &source, nullptr);
  opj_stream_set_user_data_length(stream, source.file.size());
  opj_stream_set_read_function(stream, [](void* target, size_t count, void* self) {
    const size_t done = Stream::at(self).read(target, count);
    return done > 0 ? done : SIZE_MAX;
  });
  opj_stream_set_skip_function(stream, [](OPJ_OFF_T count, void* self) {
    Stream::at(self).position += count;
    return count;
  });
  opj_stream_set_seek_function(stream, [](OPJ_OFF_T position, void* self) {
    Stream::at(self).position = position;
    return OPJ_TRUE;
  });
  return stream;
}

Decoded decode_jpeg2000(std::string_view file) {
  Stream source = {file};
  const auto stream = owned(open_jpeg2000(source), opj_stream_destroy);
  const auto codec =
      owned(opj_create_decompress(file[0] == 0 ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K), opj_destroy_codec);
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  opj_setup_decoder(codec.get(), &parameters);
  opj_image_t* header = nullptr;
  const bool has_header = opj_read_header(stream.get(), codec.get(), &header) != 0;
  const auto planes = owned(header, opj_image_destroy);
  if (!has_header) return std::nullopt;
  if (planes->numcomps > 4)
    unsupported("a JPEG 2000 image of {} components cannot be decoded", planes->numcomps);
  Image image(planes->y1 - planes->y0, planes->x1 - planes->x0);
  require_memory(times(image.height, image.width, 3 + planes->numcomps * sizeof(OPJ_INT32)));
  if (opj_decode(codec.get(), stream.get(), planes.get()) == 0) return std::nullopt;

  for (int channel = 0; channel < 3; ++channel) {
    const opj_image_comp_t& plane = planes->comps[planes->numcomps < 3 ? 0 : channel];
    if (planes->color_space > OPJ_CLRSPC_GRAY || plane.w != image.width || plane.h != image.height) {
      unsupported("this JPEG 2000 image cannot be decoded; store it as RGB or gray, without subsampling");
    }
    if (plane.data == nullptr || plane.prec > 32) return std::nullopt;
    const int64_t offset = plane.sgnd != 0 ? int64_t{1} << plane.prec >> 1 : 0;
    for (int64_t i = 0; i < image.height * image.width; ++i) {
      image.rgb[i * 3 + channel] = (plane.data[i] + offset) << 8 >> plane.prec;
    }
  }
  return image;
}
#else
Decoded decode_jpeg2000(std::string_view) { missing_codec("JPEG 2000", "OpenJPEG"); }
#endif

}  // namespace nnferry
