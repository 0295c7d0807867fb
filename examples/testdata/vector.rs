//! A 3-component vector for points, directions and colors.

use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy)]
pub struct Vector(pub [f32; 3]);

pub const fn vec3(x: f32, y: f32, z: f32) -> Vector {
    Vector([x, y, z])
}

impl Vector {
    pub fn dot(self, other: Self) -> f32 {
        (self * other).0.iter().sum()
    }

    pub fn length(self) -> f32 {
        self.dot(self).sqrt()
    }

    pub fn normalize(self) -> Self {
        self * (1.0 / self.length())
    }
}

impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self([0, 1, 2].map(|axis| self.0[axis] + other.0[axis]))
    }
}

impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul for Vector {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self([0, 1, 2].map(|axis| self.0[axis] * other.0[axis]))
    }
}

impl Mul<f32> for Vector {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        self * Self([factor; 3])
    }
}
