import java.math.BigDecimal;
import java.nio.file.*;
import java.time.LocalDate;
import java.util.*;
import java.util.stream.*;

/** A typical program. The classes that compiling and running it load go into the shared archive. */
public class Training {
    enum Size { SMALL, LARGE }

    record Sale(String region, int amount) {}

    public static void main(String[] args) throws Exception {
        Path file = Files.createTempFile("training", ".csv");
        try (var writer = Files.newBufferedWriter(file)) {
            writer.write("north,1\nsouth,20\n");
        }
        List<Sale> sales = new ArrayList<>();
        for (String line : Files.readAllLines(file)) {
            try (Scanner fields = new Scanner(line).useDelimiter(",")) {
                sales.add(new Sale(fields.next(), fields.nextInt()));
            }
        }
        Files.delete(file);
        sales.sort(Comparator.comparing(Sale::region));
        Map<String, Integer> totals = sales.stream().filter(sale -> sale.amount() > 0).collect(
                Collectors.groupingBy(Sale::region, TreeMap::new, Collectors.summingInt(Sale::amount)));
        totals.forEach((region, total) -> System.out.printf("%s %,d %.2f%n", region, total, 0.5));
        int count = switch (Size.valueOf("SMALL")) {
            case SMALL -> IntStream.range(0, 3).map(number -> number * 2).sum();
            case LARGE -> new Random().nextInt();
        };
        System.out.println(sales + " " + count + LocalDate.now() + new BigDecimal("1.5").pow(2));
    }
}
