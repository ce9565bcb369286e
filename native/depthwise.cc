// Depthwise convolution, a vector of channels at a time.
#include "convolution.h"

namespace graphgroup {
namespace {

// Calls visit(output, input, weight) with the offsets of each output pixel, of each pixel of the images that is under
// its window, and of the filter's values for that pixel.
template <typename Visit>
GG_INLINE void eachTap(const Window w, Index outputSize, Visit visit) {
  Cursor pixel(w.outHeight, w.outWidth, 0);
  for (Index output = 0; output < outputSize; output += w.channels, pixel.advance()) {
    for (Index i = 0; i < w.height; i++) {
      const Index row = pixel.row * w.strideDown - w.padTop + i * w.dilationDown;
      if (row < 0 || row >= w.inHeight) continue;
      for (Index j = 0; j < w.width; j++) {
        const Index column = pixel.column * w.strideAcross - w.padLeft + j * w.dilationAcross;
        if (column < 0 || column >= w.inWidth) continue;
        visit(output, ((pixel.image * w.inHeight + row) * w.inWidth + column) * w.channels,
              (i * w.width + j) * w.channels);
      }
    }
  }
}

GG_INLINE void addProducts(float* to, const float* a, const float* b, Index n) {
  eachVec(
      n, [=](Index i, auto lanes) { lanes.store(to + i, lanes.load(to + i) + lanes.load(a + i) * lanes.load(b + i)); });
}

}  // namespace

void convolveDepthwise(Floats x, Floats filter, Floats y, Ints window) {
  const Window w = Window::from(window);
  std::fill_n(y.data, y.size, 0.f);
  eachTap(w, y.size, [=](Index output, Index input, Index weight) {
    addProducts(y.data + output, x.data + input, filter.data + weight, w.channels);
  });
}

void convolveDepthwiseBackwardInput(Floats dx, Floats filter, Floats dy, Ints window) {
  const Window w = Window::from(window);
  std::fill_n(dx.data, dx.size, 0.f);
  eachTap(w, dy.size, [=](Index output, Index input, Index weight) {
    addProducts(dx.data + input, dy.data + output, filter.data + weight, w.channels);
  });
}

void convolveDepthwiseBackwardFilter(Floats x, Floats dFilter, Floats dy, Ints window) {
  const Window w = Window::from(window);
  std::fill_n(dFilter.data, dFilter.size, 0.f);
  eachTap(w, dy.size, [=](Index output, Index input, Index weight) {
    addProducts(dFilter.data + weight, dy.data + output, x.data + input, w.channels);
  });
}

}  // namespace graphgroup
