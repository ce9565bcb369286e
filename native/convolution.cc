// Convolution as a matrix product: each output pixel has a row, its patch, of the inputs under its window.
#include "convolution.h"

#include "bfloat16-gemm.h"

namespace graphgroup {
namespace {

// The patches of a few output pixels at a time, from `first` on, so that they stay in the second-level cache.
class Patches {
 public:
  const Convolution c;
  // Whether each patch is one input pixel, as in a dense layer. The images are then their own patches.
  const bool areInputs;
  const Index depth, pixels, atOnce;
  Index first = 0;

  explicit Patches(const Convolution& c)
      : c(c),
        areInputs(c.height == 1 && c.width == 1 && c.strideDown == 1 && c.strideAcross == 1 && c.padTop == 0 &&
                  c.padLeft == 0 && c.outHeight == c.inHeight && c.outWidth == c.inWidth),
        depth(Index(c.height) * c.width * c.channels),
        pixels(c.images * c.outHeight * c.outWidth),
        atOnce(std::min(pixels, std::max(areInputs ? kFewestRows : kFewestPixels, kMostFloats / (depth + c.outputs)))) {
    thread_local Scratch home;
    data_ = areInputs ? nullptr : home.reserve(atOnce * depth + kLanes);
  }

  Index count() const { return std::min(atOnce, pixels - first); }
  Index lastImage() const { return (first + count() - 1) / c.outHeight / c.outWidth; }

  Operand read(const float* x) const {
    if (areInputs) return {x + first * depth, depth};
    // A run is copied in whole vectors, unless those would leave the images. The next run overwrites the excess.
    const Index lastWhole = c.images * c.imageSize() - kLanes;
    eachRun([=](float* patch, Index at, Index length) {
      if (at == kPadding) {
        for (Index i = 0; i < length; i += kLanes) store(patch + i, Vec{});
      } else if (at + length > lastWhole) {
        std::copy_n(x + at, length, patch);
      } else {
        for (Index i = 0; i < length; i += kLanes) store(patch + i, load(x + at + i));
      }
    });
    return {data_, depth};
  }

  // Where the patches' gradients go.
  Result gradients(float* dx) const { return {areInputs ? dx + first * depth : data_, depth}; }

  // Adds those to the places that `read` takes the patches from.
  void addTo(float* dx) const {
    eachRun([=](float* patch, Index at, Index length) {
      if (at != kPadding) addScaled(dx + at, patch, 1, length);
    });
  }

 private:
  // With fewer pixels, packing the filter for each product would not pay.
  static constexpr Index kMostFloats = 48 * 1024, kFewestPixels = 192, kFewestRows = 960;
  static constexpr Index kPadding = -1;

  float* data_;  // [atOnce, depth]

  // Calls visit(patch, at, length) for each part of a patch that lies in one piece in the images.
  template <typename Visit>
  GG_INLINE void eachRun(Visit visit) const {
    const Window w = c;
    const Index rowStep = Index(w.inWidth) * w.channels, rowLength = Index(w.width) * w.channels;
    float* patch = data_;
    Cursor pixel(w.outHeight, w.outWidth, first);
    for (Index left = count(); left > 0; left--, pixel.advance()) {
      const Index top = pixel.row * w.strideDown - w.padTop, start = pixel.column * w.strideAcross - w.padLeft;
      const bool isOneRun = w.dilationAcross == 1 && start >= 0 && start + w.width <= w.inWidth;
      for (Index i = 0; i < w.height; i++) {
        const Index row = top + i * w.dilationDown;
        const bool hasRow = row >= 0 && row < w.inHeight;
        const Index line = hasRow ? (pixel.image * w.inHeight + row) * rowStep : 0;
        if (isOneRun || !hasRow) {
          visit(patch, hasRow ? line + start * w.channels : kPadding, rowLength);
          patch += rowLength;
          continue;
        }
        for (Index j = 0; j < w.width; j++, patch += w.channels) {
          const Index column = start + j * w.dilationAcross;
          visit(patch, column >= 0 && column < w.inWidth ? line + column * w.channels : kPadding, w.channels);
        }
      }
    }
  }
};

// Only dense layers follow the precision of training.
auto productFor(const Patches& p) { return p.areInputs ? multiplyInLayer : multiplyCached; }

void forward(const Convolution& c, const ForwardPass& pass) {
  for (Patches p(c); p.first < p.pixels; p.first += p.atOnce) {
    float* y = pass.y + p.first * c.outputs;
    productFor(p)(p.count(), c.outputs, p.depth, p.read(pass.x), {pass.filter, c.outputs},
                  {y, c.outputs, false, pass.bias});
    if (!pass.rectifies) continue;
    eachVec(p.count() * c.outputs, [=](Index i, auto lanes) { lanes.store(y + i, max(Vec{}, lanes.load(y + i))); });
  }
}

// The gradients of the products of the current patches.
Operand productGradients(const Patches& p, const BackwardPass pass) {
  const Index start = p.first * p.c.outputs;
  if (!pass.rectified) return {pass.dy + start, p.c.outputs};
  thread_local Scratch home;
  float* gradients = home.reserve(p.atOnce * p.c.outputs);
  eachVec(p.count() * p.c.outputs,
          [=](Index i, auto lanes) { lanes.store(gradients + i, pass.gradientAt(start + i, lanes)); });
  return {gradients, p.c.outputs};
}

void backward(const Convolution& c, const BackwardPass& pass) {
  ImageEraser eraser(c, pass.dx);
  for (Patches p(c); p.first < p.pixels; p.first += p.atOnce) {
    const Operand gradients = productGradients(p, pass);
    if (pass.dBias) addRows(gradients.data, p.count(), c.outputs, pass.dBias);
    if (pass.dFilter)
      productFor(p)(p.depth, c.outputs, p.count(), p.read(pass.x).t(), gradients, {pass.dFilter, c.outputs, true});
    if (!pass.dx) continue;
    productFor(p)(p.count(), p.depth, c.outputs, gradients, {pass.filter, c.outputs, true}, p.gradients(pass.dx));
    if (p.areInputs) continue;
    eraser.reach(p.lastImage());
    p.addTo(pass.dx);
  }
}

Convolution convolutionOf(Ints window, Floats filter, Floats y) {
  const Window w = Window::from(window);
  const Index outputs = filter.size / w.height / w.width / w.channels;
  return {w, y.size / outputs / w.outHeight / w.outWidth, outputs};
}

}  // namespace

void convolve(Floats x, Floats filter, Floats bias, Floats y, Ints window, bool rectifies) {
  const Convolution c = convolutionOf(window, filter, y);
  (winograd::suits(c) ? winograd::forward : forward)(c, {x.data, filter.data, bias.data, y.data, rectifies});
}

void convolveBackward(Floats dy, Floats x, Floats filter, Floats rectified, Floats dx, Floats dFilter, Floats dBias,
                      Ints window) {
  const Convolution c = convolutionOf(window, dx ? filter : dFilter, dy);
  const BackwardPass pass{dy.data, x.data, filter.data, rectified.data, dx.data, dFilter.data, dBias.data};
  (winograd::suits(c) ? winograd::backward : backward)(c, pass);
}

}  // namespace graphgroup
