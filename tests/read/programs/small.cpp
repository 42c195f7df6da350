// Virtual calls, exceptions and a constructor, for mutating their IR.
struct Shape { virtual ~Shape(); virtual int area() const = 0; };
struct Square : Shape { int side; Square(int); int area() const override { return side * side; } };
struct Guard { ~Guard(); };

Square::Square(int side) : side(side) { if (side < 0) throw side; }
Square unit(1);

int measure(const Shape &shape, int side) {
    Guard guard;
    try { return shape.area() + Square(side).area(); } catch (int negative) { return negative; }
}
