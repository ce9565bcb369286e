// Max and average pooling, a vector of channels at a time.
#include "convolution.h"

namespace graphgroup {
namespace {

// The part of an output pixel's window that is inside its image.
class Covered {
 public:
  Covered(const Window& w, const Cursor& pixel) : columnStep_(w.channels), rowStep_(Index(w.inWidth) * w.channels) {
    const Index top = pixel.row * w.strideDown - w.padTop;
    const Index left = pixel.column * w.strideAcross - w.padLeft;
    const Index firstRow = within(top, w.inHeight), firstColumn = within(left, w.inWidth);
    rows_ = within(top + w.height, w.inHeight) - firstRow;
    columns_ = within(left + w.width, w.inWidth) - firstColumn;
    start_ = (pixel.image * w.inHeight + firstRow) * rowStep_ + firstColumn * columnStep_;
  }

  float count() const { return rows_ * columns_; }

  // Calls visit(at) with the offset of each pixel in the images.
  template <typename Visit>
  GG_INLINE void each(Visit visit) const {
    for (Index i = 0; i < rows_; i++) {
      for (Index j = 0; j < columns_; j++) visit(start_ + i * rowStep_ + j * columnStep_);
    }
  }

  template <typename Lanes>
  GG_INLINE Vec largest(const float* x, Lanes lanes) const {
    Vec most = splat(-INFINITY);
    each([&](Index at) { most = max(lanes.load(x + at), most); });
    return most;
  }

 private:
  static Index within(Index position, Index size) { return std::clamp<Index>(position, 0, size); }

  Index columnStep_, rowStep_, start_, rows_, columns_;
};

}  // namespace

void pool(Floats x, Floats y, Ints window, bool isMax) {
  const Window w = Window::from(window);
  Cursor pixel(w.outHeight, w.outWidth, 0);
  for (float* out = y.data; out < y.data + y.size; out += w.channels, pixel.advance()) {
    const Covered covered(w, pixel);
    eachVec(w.channels, [&](Index i, auto lanes) {
      if (isMax) return lanes.store(out + i, covered.largest(x.data + i, lanes));
      Vec sum{};
      covered.each([&](Index at) { sum += lanes.load(x.data + at + i); });
      lanes.store(out + i, sum / covered.count());
    });
  }
}

void poolBackward(Floats dy, Floats x, Floats dx, Ints window, bool isMax) {
  const Window w = Window::from(window);
  ImageEraser eraser(w, dx.data);
  Cursor pixel(w.outHeight, w.outWidth, 0);
  for (Index output = 0; output < dy.size; output += w.channels, pixel.advance()) {
    eraser.reach(pixel.image);
    const Covered covered(w, pixel);
    eachVec(w.channels, [&](Index i, auto lanes) {
      Vec unclaimed = lanes.load(dy.data + output + i);
      const Vec largest = isMax ? covered.largest(x.data + i, lanes) : Vec{};
      const Vec evenShare = isMax ? Vec{} : unclaimed / covered.count();
      covered.each([&](Index at) {
        Vec share = evenShare;
        if (isMax) {
          const IntVec claims = lanes.load(x.data + at + i) == largest;
          share = claims ? unclaimed : Vec{};
          unclaimed = claims ? Vec{} : unclaimed;
        }
        lanes.store(dx.data + at + i, lanes.load(dx.data + at + i) + share);
      });
    });
  }
}

}  // namespace graphgroup
