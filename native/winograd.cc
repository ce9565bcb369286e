// Convolution with a 3 x 3 filter by Winograd's algorithm F(2 x 2, 3 x 3). A tile of 2 x 2 outputs takes 16 products
// for each pair of channels, where the definition takes 36. The 4 x 4 inputs under the tile and the filter are each
// transformed to 16 points, each point is one matrix product over the channels, and a third transform gives the tile.
// The gradients are the same steps transposed.
//
// Larger tiles would save more. But with these an output depends, even in its rounding, only on the inputs under its
// own window, so an empty background gives exact zeros, as a ReLU's gradient needs.
#include <array>

#include "convolution.h"

namespace graphgroup::winograd {
namespace {

// A transform keeps its values in registers only if all of it is inlined.
#define GG_LAMBDA __attribute__((always_inline))

constexpr int kPoints = 16;

template <size_t N>
using Line = std::array<Vec, N>;

// The transforms along one axis, and their transposes.
// clang-format off
struct FromInputs {
  GG_INLINE Line<4> operator()(Line<4> d) const { return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]}; }
};
struct ToInputs {
  GG_INLINE Line<4> operator()(Line<4> p) const { return {p[0], p[1] - p[2] + p[3], p[1] + p[2] - p[0], -p[3]}; }
};
struct FromFilter {
  GG_INLINE Line<4> operator()(Line<3> g) const {
    return {g[0], 0.5f * (g[0] + g[2] + g[1]), 0.5f * (g[0] + g[2] - g[1]), g[2]};
  }
};
struct ToFilter {
  GG_INLINE Line<3> operator()(Line<4> p) const {
    return {p[0] + 0.5f * (p[1] + p[2]), 0.5f * (p[1] - p[2]), p[3] + 0.5f * (p[1] + p[2])};
  }
};
struct FromOutputs {
  GG_INLINE Line<4> operator()(Line<2> y) const { return {y[0], y[0] + y[1], y[0] - y[1], -y[1]}; }
};
struct ToOutputs {
  GG_INLINE Line<2> operator()(Line<4> p) const { return {p[0] + p[1] + p[2], p[1] - p[2] - p[3]}; }
};
// clang-format on

// Transforms a square along both axes, from read(position) to write(position, value). Positions count row by row.
template <int In, int Out, typename Transform, typename Read, typename Write>
GG_INLINE void transformSquare(Transform transform, Read read, Write write) {
  Line<Out> rows[In];
#pragma GCC unroll 4
  for (int i = 0; i < In; i++) {
    Line<In> row;
#pragma GCC unroll 4
    for (int j = 0; j < In; j++) row[j] = read(i * In + j);
    rows[i] = transform(row);
  }
#pragma GCC unroll 4
  for (int j = 0; j < Out; j++) {
    Line<In> column;
#pragma GCC unroll 4
    for (int i = 0; i < In; i++) column[i] = rows[i][j];
    const Line<Out> result = transform(column);
#pragma GCC unroll 4
    for (int i = 0; i < Out; i++) write(i * Out + j, result[i]);
  }
}

// A matrix for each point. They are an odd number of cache lines apart, so that they do not crowd into one cache set.
struct Points {
  Index step;
  float* data;

  Points(Index rows, Index width, Scratch& home)
      : step(roundUp(rows * width, 16) | 16), data(home.reserve(kPoints * step)) {}

  float* operator[](int point) const { return data + point * step; }
};

// Where a square of pixels lies in images of [height, width, depth].
template <int Side>
struct Square {
  Index start, rowStep, depth;
  // A bit for each position that is inside the image.
  unsigned inside = 0;

  GG_INLINE Square(Index image, Index top, Index left, Index height, Index width, Index depth)
      : start(((image * height + top) * width + left) * depth), rowStep(width * depth), depth(depth) {
    unsigned columns = 0;
    for (int j = 0; j < Side; j++) columns |= unsigned(left + j >= 0 && left + j < width) << j;
    for (int i = 0; i < Side; i++) inside |= top + i >= 0 && top + i < height ? columns << i * Side : 0;
  }

  GG_INLINE bool has(int position) const { return inside >> position & 1; }
  GG_INLINE Index at(int position) const { return start + position / Side * rowStep + position % Side * depth; }
};

// The tiles that are computed together, from `first` on.
struct Tiles {
  const Convolution c;
  const Index down, across, total, atOnce;
  Index first = 0;

  explicit Tiles(const Convolution& c)
      : c(c),
        down((c.outHeight + 1) / 2),
        across((c.outWidth + 1) / 2),
        total(c.images * down * across),
        // Their points should stay in the second-level cache, unless the filter is too large to stay there itself.
        atOnce(std::min<Index>(total, c.channels * c.outputs <= 64 * 64 ? 48 : 192)) {}

  Index count() const { return std::min(atOnce, total - first); }
  Index lastImage() const { return (first + count() - 1) / (down * across); }

  // Each calls visit(square, i, lanes, at) for every vector of channels of every tile. `at` is its place in a point's
  // matrix.
  template <typename Visit>
  GG_INLINE void eachInput(Visit visit) const {
    each<4>(c.padTop, c.padLeft, c.inHeight, c.inWidth, c.channels, visit);
  }
  template <typename Visit>
  GG_INLINE void eachOutput(Visit visit) const {
    each<2>(0, 0, c.outHeight, c.outWidth, c.outputs, visit);
  }

 private:
  template <int Side, typename Visit>
  GG_INLINE void each(Index padTop, Index padLeft, Index height, Index width, Index depth, Visit visit) const {
    Cursor tile(down, across, first);
    for (Index t = 0, end = count(); t < end; t++, tile.advance()) {
      const Square<Side> square(tile.image, 2 * tile.row - padTop, 2 * tile.column - padLeft, height, width, depth);
      eachVec(depth, [&](Index i, auto lanes) GG_LAMBDA { visit(square, i, lanes, t * depth + i); });
    }
  }
};

void readInputs(const Tiles& tiles, const float* x, const Points points) {
  tiles.eachInput([=](const Square<4>& square, Index i, auto lanes, Index at) GG_LAMBDA {
    transformSquare<4, 4>(
        FromInputs{}, [&](int p) GG_LAMBDA { return square.has(p) ? lanes.load(x + square.at(p) + i) : Vec{}; },
        [&](int p, Vec v) GG_LAMBDA { lanes.store(points[p] + at, v); });
  });
}

void addToInputs(const Tiles& tiles, const Points points, float* dx) {
  tiles.eachInput([=](const Square<4>& square, Index i, auto lanes, Index at) GG_LAMBDA {
    transformSquare<4, 4>(
        ToInputs{}, [&](int p) GG_LAMBDA { return lanes.load(points[p] + at); },
        [&](int p, Vec v) GG_LAMBDA {
          if (square.has(p)) lanes.store(dx + square.at(p) + i, lanes.load(dx + square.at(p) + i) + v);
        });
  });
}

void writeOutputs(const Tiles& tiles, const Points points, const ForwardPass pass) {
  tiles.eachOutput([=](const Square<2>& square, Index i, auto lanes, Index at) GG_LAMBDA {
    const Vec bias = pass.bias ? lanes.load(pass.bias + i) : Vec{}, least = splat(pass.rectifies ? 0 : -INFINITY);
    transformSquare<4, 2>(
        ToOutputs{}, [&](int p) GG_LAMBDA { return lanes.load(points[p] + at); },
        [&](int p, Vec v) GG_LAMBDA {
          if (square.has(p)) lanes.store(pass.y + square.at(p) + i, max(least, v + bias));
        });
  });
}

void readGradients(const Tiles& tiles, const BackwardPass pass, const Points points) {
  tiles.eachOutput([=](const Square<2>& square, Index i, auto lanes, Index at) GG_LAMBDA {
    transformSquare<2, 4>(
        FromOutputs{},
        [&](int p) GG_LAMBDA { return square.has(p) ? pass.gradientAt(square.at(p) + i, lanes) : Vec{}; },
        [&](int p, Vec v) GG_LAMBDA { lanes.store(points[p] + at, v); });
  });
}

// The filter's points, as [channels, outputs] or transposed. They last until the thread's next call.
std::array<Packed, kPoints> packFilter(const Convolution& c, const float* filter, bool transposed) {
  thread_local Scratch home, packedHomes[kPoints];
  const Points points(c.channels, c.outputs, home);
  const Index size = c.channels * c.outputs;
  eachVec(size, [&](Index i, auto lanes) {
    transformSquare<3, 4>(
        FromFilter{}, [&](int p) { return lanes.load(filter + p * size + i); },
        [&](int p, Vec v) { lanes.store(points[p] + i, v); });
  });
  std::array<Packed, kPoints> packed;
  for (int p = 0; p < kPoints; p++) {
    packed[p] = transposed ? pack(c.outputs, c.channels, {points[p], c.outputs, true}, packedHomes[p])
                           : pack(c.channels, c.outputs, {points[p], c.outputs}, packedHomes[p]);
  }
  return packed;
}

void addToFilter(const Points& points, Index size, float* dFilter) {
  eachVec(size, [&](Index i, auto lanes) {
    transformSquare<4, 3>(
        ToFilter{}, [&](int p) { return lanes.load(points[p] + i); },
        [&](int p, Vec v) { lanes.store(dFilter + p * size + i, lanes.load(dFilter + p * size + i) + v); });
  });
}

thread_local Scratch inputsHome, outputsHome;

}  // namespace

bool suits(const Convolution& c) {
  const bool isPlain = c.strideDown == 1 && c.strideAcross == 1 && c.dilationDown == 1 && c.dilationAcross == 1;
  // With fewer channels, the transforms cost more than they save.
  return isPlain && c.height == 3 && c.width == 3 && c.channels >= 16 && c.outputs >= 16;
}

void forward(const Convolution& c, const ForwardPass& pass) {
  Tiles tiles(c);
  const Points inputs(tiles.atOnce, c.channels, inputsHome), outputs(tiles.atOnce, c.outputs, outputsHome);
  const auto filter = packFilter(c, pass.filter, false);
  for (; tiles.first < tiles.total; tiles.first += tiles.atOnce) {
    readInputs(tiles, pass.x, inputs);
    for (int p = 0; p < kPoints; p++)
      multiply(tiles.count(), {inputs[p], c.channels}, filter[p], {outputs[p], c.outputs});
    writeOutputs(tiles, outputs, pass);
  }
}

void backward(const Convolution& c, const BackwardPass& pass) {
  // The point that is the sum of a tile's four gradients.
  constexpr int kSum = 5;
  thread_local Scratch home;
  Tiles tiles(c);
  const Points inputs(tiles.atOnce, c.channels, inputsHome), outputs(tiles.atOnce, c.outputs, outputsHome);
  const Points dFilter(c.channels, c.outputs, home);
  const auto filter = pass.dx ? packFilter(c, pass.filter, true) : std::array<Packed, kPoints>{};
  ImageEraser eraser(c, pass.dx);
  for (; tiles.first < tiles.total; tiles.first += tiles.atOnce) {
    const Index count = tiles.count();
    readGradients(tiles, pass, outputs);
    if (pass.dBias) addRows(outputs[kSum], count, c.outputs, pass.dBias);
    if (pass.dFilter) readInputs(tiles, pass.x, inputs);
    for (int p = 0; p < kPoints; p++) {
      const Operand gradients{outputs[p], c.outputs};
      if (pass.dFilter) {
        multiplyCached(c.channels, c.outputs, count, {inputs[p], c.channels, true}, gradients,
                       {dFilter[p], c.outputs, tiles.first > 0});
      }
      // The inputs' gradients take their place.
      if (pass.dx) multiply(count, gradients, filter[p], {inputs[p], c.channels});
    }
    if (!pass.dx) continue;
    eraser.reach(tiles.lastImage());
    addToInputs(tiles, inputs, pass.dx);
  }
  if (pass.dFilter) addToFilter(dFilter, c.channels * c.outputs, pass.dFilter);
}

}  // namespace graphgroup::winograd
