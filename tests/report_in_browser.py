#!/usr/bin/env python3
"""Tests the JUnit report, and the HTML report in headless Chromium.

Usage: report_in_browser.py CROSSHATCH [SCREENSHOT]
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from PIL import Image
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

HTML_INJECTION_NAME = "<img src=x onerror=document.title=1>&amp;\"'.png"
GREEN, BLUE, RED = (0, 200, 0), (0, 0, 200), (220, 0, 0)


def write_reports(crosshatch, directory):
    for side, color in (("a", GREEN), ("b", BLUE)):
        (directory / side).mkdir()
        Image.new("RGB", (8, 8), "white").save(directory / side / "0-same.png")
        Image.new("RGB", (200, 100), color).save(directory / side / HTML_INJECTION_NAME)
        image = Image.new("RGB", (600, 400), "white")
        image.putpixel((500, 300), color)
        image.save(directory / side / "dot.tif")
    command = [crosshatch, "compare", "a", "b", "--html", "r.html", "--junit", "r.xml"]
    result = subprocess.run(command, cwd=directory, capture_output=True, check=False)
    assert result.returncode == 1


def check_junit(path):
    suite = ElementTree.parse(path).getroot().find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("3", "2", "0")
    failed_cases = [case for case in suite if case.find("failure") is not None]
    assert [case.get("name") for case in failed_cases] == [HTML_INJECTION_NAME, "dot.tif"]
    assert all(case.get("classname") and case.find("failure").text for case in failed_cases)


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    disabled_features = "background-networking component-update sync quic gpu".split()
    flags = ["--headless", "--no-first-run", "--window-size=1300,1100"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in flags + [f"--disable-{feature}" for feature in disabled_features]:
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def count_pixels(element, color):
    screenshot = Image.open(io.BytesIO(element.screenshot_as_png)).convert("RGB")
    return sum(count for count, pixel in screenshot.getcolors(1 << 24) if pixel == color)


def measure_color_coverage(element):
    """Returns the green and the blue area of `element`, in tenths of the 200x100 image.

    The areas are rounded because the edge of the slider is antialiased.
    """
    return [round(count_pixels(element, color) / 2000) for color in (GREEN, BLUE)]


def check_page(browser):
    assert browser.title == "crosshatch comparison"
    name_elements = browser.find_elements(By.CLASS_NAME, "name")
    names = [element.get_attribute("textContent") for element in name_elements]
    assert names == [HTML_INJECTION_NAME, "dot.tif", "0-same.png"], names
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0

    flat_section, dot_section = browser.find_elements(By.TAG_NAME, "section")
    assert [count_pixels(flat_section, color) for color in (GREEN, BLUE)] == [20000, 20000]
    stack = flat_section.find_element(By.CLASS_NAME, "stack")
    flat_section.find_element(By.CSS_SELECTOR, "[value=slide]").click()
    assert measure_color_coverage(stack) == [5, 5]
    flat_section.find_element(By.TAG_NAME, "input").send_keys(Keys.PAGE_UP)
    assert measure_color_coverage(stack) == [6, 4]
    for expected in ([10, 0], [0, 10], [10, 0]):
        flat_section.find_element(By.CSS_SELECTOR, "[value=flip]").click()
        assert measure_color_coverage(stack) == expected

    # At 16x zoom, the changed pixel is visible in all three panes as a sharp 16x16 square.
    Select(dot_section.find_element(By.TAG_NAME, "select")).select_by_value("16")
    browser.execute_script("arguments[0].scrollIntoView()", dot_section)
    assert [count_pixels(dot_section, color) for color in (GREEN, BLUE, RED)] == [256] * 3


def main():
    with tempfile.TemporaryDirectory() as directory_name, start_chromium() as browser:
        directory = Path(directory_name)
        write_reports(Path(sys.argv[1]).resolve(), directory)
        check_junit(directory / "r.xml")
        browser.get((directory / "r.html").as_uri())
        check_page(browser)
        for screenshot_path in sys.argv[2:]:
            browser.save_screenshot(screenshot_path)
    print("the HTML and JUnit report checks passed")


if __name__ == "__main__":
    main()
