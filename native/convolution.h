// What the kernels that slide a window over images share. layer-kernels.h says what each array is.
#pragma once

#include "gemm.h"
#include "layer-kernels.h"

namespace graphgroup {

struct Convolution : Window {
  Index images, outputs;

  Index imageSize() const { return Index(inHeight) * inWidth * channels; }
};

struct ForwardPass {
  const float *x, *filter, *bias;
  float* y;
  bool rectifies;
};

struct BackwardPass {
  const float *dy, *x, *filter, *rectified;
  float *dx, *dFilter, *dBias;

  // The gradient from before the ReLU, if there was one.
  template <typename Lanes>
  GG_INLINE Vec gradientAt(Index at, Lanes lanes) const {
    const Vec gradient = lanes.load(dy + at);
    return rectified ? (lanes.load(rectified + at) <= 0 ? Vec{} : gradient) : gradient;
  }
};

// Zeroes the images of a gradient only as they are reached, so that they are in the cache when they are added to.
class ImageEraser {
 public:
  ImageEraser(const Window& w, float* images)
      : images_(images), imageSize_(Index(w.inHeight) * w.inWidth * w.channels) {}

  void reach(Index image) {
    for (; erased_ <= image; erased_++) std::fill_n(images_ + erased_ * imageSize_, imageSize_, 0.f);
  }

 private:
  float* images_;
  Index imageSize_, erased_ = 0;
};

// The pixels of images, in order. Stepping saves the divisions that find a pixel's place.
struct Cursor {
  Index height, width, image, row, column;

  Cursor(Index height, Index width, Index pixel)
      : height(height),
        width(width),
        image(pixel / width / height),
        row(pixel / width % height),
        column(pixel % width) {}

  GG_INLINE void advance() {
    if (++column < width) return;
    column = 0;
    if (++row < height) return;
    row = 0;
    image++;
  }
};

// sums[width] += the sum of the rows of x[rows, width].
inline void addRows(const float* x, Index rows, Index width, float* sums) {
  eachVec(width, [&](Index i, auto lanes) {
    Vec even{}, odd{};
    Index r = 0;
    for (; r + 1 < rows; r += 2) {
      even += lanes.load(x + r * width + i);
      odd += lanes.load(x + (r + 1) * width + i);
    }
    if (r < rows) even += lanes.load(x + r * width + i);
    lanes.store(sums + i, lanes.load(sums + i) + (even + odd));
  });
}

namespace winograd {

bool suits(const Convolution& c);
void forward(const Convolution& c, const ForwardPass& pass);
void backward(const Convolution& c, const BackwardPass& pass);

}  // namespace winograd
}  // namespace graphgroup
